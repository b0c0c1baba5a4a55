#include "base/constant.hpp"

#include <atomic>

#include "base/fail.hpp"

namespace anygpu::detail {

ConstantPtr make_weight(DataType type, Shape shape, const SharedBytes& data) {
  if (std::ssize(shape) > max_rank)
    fail<UnsupportedError>("a weight has {} axes, but tensors of more than {} axes are not supported",
                           shape.size(), max_rank);
  const std::size_t count = element_count(shape);
  if (data.span().size() != count * size_of(type)) {
    fail<ModelError>("expected {} bytes for {} {}, found {}", count * size_of(type), name_of(type),
                     describe(shape), data.span().size());
  }
  if (storage_type(type) != type) {
    std::vector<std::byte> stored(count * size_of(storage_type(type)));
    widen(type, data.span(), stored.data());
    return make_constant(type, std::move(shape), std::move(stored));
  }
  static std::atomic<std::uint64_t> serial = 0;
  return std::make_shared<const Constant>(Constant{type, std::move(shape), data, {0, ++serial}});
}

ConstantPtr make_constant(DataType type, Shape shape, std::vector<std::byte> stored) {
  const Digest key = digest_of(stored);
  return std::make_shared<const Constant>(
      Constant{type, std::move(shape), SharedBytes(std::move(stored)), key});
}

}  // namespace anygpu::detail
