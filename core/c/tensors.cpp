#include "base/data_type.hpp"
#include "c/boundary.hpp"

using namespace anygpu::detail::c;

namespace {

static_assert(ANYGPU_UINT2 + 1 == anygpu::detail::data_type_count &&
              ANYGPU_SPARE_BYTES == anygpu::spare_bytes);

anygpu::DataType type_of(int32_t code) {
  if (code < 0 || code >= anygpu::detail::data_type_count)
    anygpu::detail::fail<anygpu::InputError>("{} is not the number of an element type", code);
  return static_cast<anygpu::DataType>(code);
}

/// `make` takes a type, a shape and a span of `Byte`.
template <class Byte, class Make>
anygpu_error* new_tensor(int32_t type, const int64_t* shape, size_t rank, Byte* data, size_t bytes,
                         anygpu_tensor** tensor, Make make) {
  return catching([&] {
    required(tensor, "tensor");
    const std::span sizes = array_of(shape, rank, "shape");
    *tensor = new anygpu_tensor{
        make(type_of(type), anygpu::Shape(sizes.begin(), sizes.end()), array_of(data, bytes, "data"))};
  });
}

}  // namespace

anygpu_error* anygpu_tensor_create(int32_t type, const int64_t* shape, size_t rank, const void* data,
                                   size_t bytes, anygpu_tensor** tensor) {
  return new_tensor(type, shape, rank, static_cast<const std::byte*>(data), bytes, tensor,
                    [](const auto&... parts) { return anygpu::Tensor(parts...); });
}

anygpu_error* anygpu_tensor_borrow(int32_t type, const int64_t* shape, size_t rank, const void* data,
                                   size_t bytes, anygpu_tensor** tensor) {
  return new_tensor(type, shape, rank, static_cast<const std::byte*>(data), bytes, tensor,
                    [](const auto&... parts) { return anygpu::Tensor::borrow(parts...); });
}

anygpu_error* anygpu_tensor_wrap(int32_t type, const int64_t* shape, size_t rank, void* data, size_t bytes,
                                 anygpu_tensor** tensor) {
  return new_tensor(type, shape, rank, static_cast<std::byte*>(data), bytes, tensor,
                    [](const auto&... parts) { return anygpu::Tensor::wrap(parts...); });
}

anygpu_error* anygpu_tensor_to(const anygpu_tensor* tensor, const anygpu_device* device,
                               anygpu_tensor** moved) {
  return catching([&] {
    required(moved, "moved");
    *moved = new anygpu_tensor{required(tensor, "tensor").tensor.to(required(device, "device").device)};
  });
}

anygpu_error* anygpu_tensor_get_info(const anygpu_tensor* tensor, anygpu_tensor_info* info) {
  return catching([&] {
    const anygpu::Tensor& held = required(tensor, "tensor").tensor;
    hand_back({.shape = held.shape().data(),
               .rank = held.shape().size(),
               .bytes = held.element_count() * size_of(held.type()),
               .data = held.data(),
               .type = static_cast<int32_t>(held.type())},
              info, "info");
  });
}

anygpu_error* anygpu_tensor_read(const anygpu_tensor* tensor, int32_t type, void* data, size_t bytes) {
  return catching([&] {
    required(tensor, "tensor")
        .tensor.read(type_of(type), array_of(static_cast<std::byte*>(data), bytes, "data"));
  });
}

void anygpu_tensor_free(anygpu_tensor* tensor) { delete tensor; }
