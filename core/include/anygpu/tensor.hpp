#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "anygpu/device.hpp"
#include "anygpu/types/tensor.hpp"

namespace anygpu {

namespace detail {
class Buffer;
}  // namespace detail

/// Kernels reach past the end of an array, so a device works in the caller's memory only if that has this
/// much room after the tensor. The room holds nothing that must be kept.
inline constexpr std::size_t spare_bytes = 512;

/// A row-major array that lives on a device. Copies share the data, which only `Session::run_into` changes.
class ANYGPU_API Tensor {
 public:
  /// Copies `data` into a tensor on the host.
  Tensor(DataType type, Shape shape, std::span<const std::byte> data);

  template <class T>
  Tensor(Shape shape, const std::vector<T>& values)
      : Tensor(data_type_of<T>(), std::move(shape), std::as_bytes(std::span(values))) {}

  /// Uses `data` where it lies. It must not change during a run that takes the tensor, and must last as long
  /// as the tensor and its copies, which keep `owner` for that purpose. Results and states never refer to it.
  /// It is exactly the tensor's size, or has `spare_bytes` or more to spare.
  static Tensor borrow(DataType type, Shape shape, std::span<const std::byte> data,
                       std::shared_ptr<const void> owner = {});
  /// The same for memory that `Session::run_into` may also write.
  static Tensor wrap(DataType type, Shape shape, std::span<std::byte> data,
                     std::shared_ptr<const void> owner = {});

  /// Reads a NumPy .npy file or an ONNX TensorProto (.pb).
  static Tensor load(const std::filesystem::path& path);
  /// Writes a NumPy .npy file. A type that NumPy lacks becomes float32, int8 or uint8.
  void save(const std::filesystem::path& path) const;

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::size_t element_count() const;
  Device device() const;

  const Quantization& quantization() const { return quantization_; }
  /// The same stored values, with this meaning. Throws InputError if it does not fit them.
  Tensor quantized(Quantization quantization) const;

  /// The same values on `device`; no copy if they are there already.
  Tensor to(const Device& device) const;

  /// The values where they lie, if that is the host's memory. Otherwise null.
  const std::byte* data() const;

  /// Downloads the values. `type` and the size of `destination` must be the tensor's own.
  void read(DataType type, std::span<std::byte> destination) const;

  template <class T>
  std::vector<T> values() const {
    std::vector<T> result(element_count());
    read(data_type_of<T>(), std::as_writable_bytes(std::span(result)));
    return result;
  }

 private:
  friend struct detail::Access;
  Tensor(DataType type, Shape shape, std::shared_ptr<detail::Buffer> buffer);

  DataType type_;
  Shape shape_;
  std::shared_ptr<detail::Buffer> buffer_;
  Quantization quantization_;
};

}  // namespace anygpu
