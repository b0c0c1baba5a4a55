#include "anygpu/tensor.hpp"

#include <cerrno>
#include <fstream>

#include "api/access.hpp"
#include "api/guard.hpp"
#include "api/values.hpp"
#include "base/encoding.hpp"
#include "base/fail.hpp"
#include "formats/npy.hpp"
#include "formats/onnx_tensor.hpp"
#include "host/host_backend.hpp"
#include "os/paths.hpp"
#include "runtime/registry.hpp"

namespace anygpu {

using namespace detail;

namespace {

std::size_t stored_bytes(DataType type, const Shape& shape) {
  return bytes_for(writable_form(type), element_count(shape));
}

/// The type itself if NumPy has it, else one that holds it exactly.
DataType numpy_type(DataType type) {
  if (is_float(type)) return type == DataType::float16 ? type : compute_type(type);
  return bits_of(type) < 8 ? writable_form(type) : type;
}

/// A caller's array, in which an element of less than a byte has a byte to itself.
template <class Byte>
Elements<Byte> callers_elements(DataType type, Byte* array) {
  return {type, array, 0, std::max(8 / bits_of(type), 1)};
}

bool is_stored_as_given(DataType type) { return writable_form(type) == type || type == DataType::boolean; }

bool is_aligned(const std::byte* data, DataType type) {
  return reinterpret_cast<std::uintptr_t>(data) % size_of(type) == 0;
}

void check_size(DataType type, const Shape& shape, std::size_t bytes) {
  if (const std::size_t expected = checked_bytes(type, shape); bytes != expected) {
    fail<InputError>("expected {} bytes for {} {}, found {}", expected, name_of(type), describe(shape),
                     bytes);
  }
}

/// The size of a tensor that lies in so much of the caller's memory.
std::size_t bytes_within(DataType type, const Shape& shape, std::size_t room) {
  const std::size_t bytes = checked_bytes(type, shape);
  if (room < bytes + spare_bytes) check_size(type, shape, room);
  return bytes;
}

}  // namespace

static_assert(spare_bytes >= read_slack + array_alignment);

std::size_t detail::checked_bytes(DataType type, const Shape& shape) {
  for (const Index size : shape) {
    if (size < 0) fail<InputError>("the shape {} has a negative size", describe(shape));
  }
  if (std::ssize(shape) > max_rank) {
    fail<UnsupportedError>("the shape {} is unsupported: a tensor may have at most {} axes", describe(shape),
                           max_rank);
  }
  return element_count(shape) * size_of(type);
}

Tensor::Tensor(DataType type, Shape shape, std::shared_ptr<Buffer> buffer)
    : type_(type), shape_(std::move(shape)), buffer_(std::move(buffer)) {}

Tensor::Tensor(DataType type, Shape shape, std::span<const std::byte> data)
    : type_(type), shape_(std::move(shape)) {
  check_size(type_, shape_, data.size());
  buffer_ = plain_host()->allocate(padded_bytes(stored_bytes(type_, shape_)));
  convert(callers_elements(type_, data.data()), {writable_form(type_), buffer_->mapped()},
          detail::element_count(shape_));
}

Tensor Tensor::borrow(DataType type, Shape shape, std::span<const std::byte> data,
                      std::shared_ptr<const void> owner) {
  const std::size_t bytes = bytes_within(type, shape, data.size());
  if (bytes == 0 || !is_stored_as_given(type) || !is_aligned(data.data(), type))
    return {type, std::move(shape), data.first(bytes)};
  const std::span memory(const_cast<std::byte*>(data.data()), data.size());
  return {type, std::move(shape), borrow_memory(plain_host(), memory, std::move(owner), Loan::read_only)};
}

Tensor Tensor::wrap(DataType type, Shape shape, std::span<std::byte> data,
                    std::shared_ptr<const void> owner) {
  bytes_within(type, shape, data.size());
  if (!is_aligned(data.data(), type))
    fail<InputError>("memory for {} must start at a multiple of {} bytes", name_of(type), size_of(type));
  return wrapping(type, std::move(shape),
                  borrow_memory(plain_host(), data, std::move(owner), Loan::writable));
}

Tensor detail::wrapping(DataType type, Shape shape, BufferPtr buffer) {
  if (buffer->size() < checked_bytes(type, shape)) check_size(type, shape, buffer->size());
  if (!is_stored_as_given(type)) {
    fail<UnsupportedError>("a tensor of {} cannot wrap memory, since devices keep that type as {}",
                           name_of(type), name_of(writable_form(type)));
  }
  return Access::tensor(type, std::move(shape), std::move(buffer));
}

Tensor Tensor::load(const std::filesystem::path& path) {
  try {
    const SharedBytes file = SharedBytes::map_file(path);
    return guarding_memory([&] {
      const ConstantPtr array = is_npy(file.text()) ? read_npy(file) : read_onnx_tensor_file({file, path});
      return tensor_of(Datum::of(array));
    });
  } catch (const Error& error) {
    fail<InputError>("{}: {}", detail::os::text_of(path), error.what());
  }
}

void Tensor::save(const std::filesystem::path& path) const {
  const DataType type = numpy_type(type_);
  std::vector<std::byte> data(element_count() * size_of(type));
  datum_of(*this).downloaded().constant->read(type, data.data());
  std::ofstream file(path, std::ios::binary);
  file << npy_header(type, shape_);
  file.write(reinterpret_cast<const char*>(data.data()), std::ssize(data));
  file.close();
  if (!file)
    fail<Error>("{}: cannot write the file: {}", detail::os::text_of(path),
                std::generic_category().message(errno));
}

std::size_t Tensor::element_count() const { return detail::element_count(shape_); }

Device Tensor::device() const { return Access::device(buffer_->backend()); }

Tensor Tensor::to(const Device& device) const {
  const BackendPtr& backend = Access::backend(device);
  if (backend == buffer_->backend()) return *this;
  const std::size_t bytes = stored_bytes(type_, shape_);
  if (padded_bytes(bytes) > device.info().max_buffer_bytes) {
    fail<UnsupportedError>("the tensor needs {} bytes, but a buffer on {} holds at most {}",
                           padded_bytes(bytes), backend->id(), device.info().max_buffer_bytes);
  }
  const BufferPtr copy = backend->allocate(padded_bytes(bytes));
  transfer({buffer_.get(), 0}, {copy.get(), 0}, bytes);
  Tensor moved = *this;
  moved.buffer_ = copy;
  return moved;
}

Tensor Tensor::quantized(Quantization quantization) const {
  try {
    check_quantization({type_, quantization}, shape_);
  } catch (const ModelError& error) {
    throw InputError(error.what());
  }
  Tensor result = *this;
  result.quantization_ = std::move(quantization);
  return result;
}

const std::byte* Tensor::data() const {
  return buffer_->backend()->capabilities().takes_primitives && is_stored_as_given(type_) ? buffer_->mapped()
                                                                                          : nullptr;
}

void Tensor::read(DataType type, std::span<std::byte> destination) const {
  if (type != type_)
    fail<InputError>("the tensor holds {} values, which cannot be read as {}", name_of(type_), name_of(type));
  check_size(type_, shape_, destination.size());
  const DataType form = writable_form(type_);
  if (form == type_ || !is_float(type_)) return buffer_->read(0, destination);
  std::vector<std::byte> stored(stored_bytes(type_, shape_));
  buffer_->read(0, stored);
  std::ranges::fill(destination, std::byte{0});
  convert({form, stored.data()}, callers_elements(type_, destination.data()), detail::element_count(shape_));
}

}  // namespace anygpu
