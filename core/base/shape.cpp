#include "base/shape.hpp"

#include <algorithm>
#include <numeric>

#include "anygpu/types/port.hpp"
#include "base/fail.hpp"

namespace anygpu::detail {

Index element_count(const Shape& shape) {
  Index count = 1;
  bool empty = false;
  for (const Index size : shape) {
    if (size < 0) fail<ModelError>("the shape {} has a negative size", describe(shape));
    empty = empty || size == 0;
    // Doubles hold every product up to the limit exactly, and are quicker than a division.
    if (static_cast<double>(count) * static_cast<double>(size) > max_elements)
      fail<UnsupportedError>("the shape {} is past the limit of {} elements", describe(shape), max_elements);
    count *= std::max<Index>(size, 1);
  }
  return empty ? 0 : count;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  auto size = result.end() - std::ssize(shorter);
  for (const Index other : shorter) {
    if (*size == 1) *size = other;
    if (other != 1 && other != *size) {
      fail<ModelError>("the shapes {} and {} cannot be broadcast together", describe(a), describe(b));
    }
    ++size;
  }
  return result;
}

Shape all_axes(Index count) {
  Shape axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Shape slice_of(const Shape& shape, Index begin, Index end) {
  return {shape.begin() + begin, shape.begin() + end};
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

std::string describe(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace anygpu::detail

namespace anygpu {

std::string to_string(const std::vector<Dimension>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const auto& [size, name] : shape)
    sizes.push_back(size ? std::to_string(*size) : name.empty() ? "?" : name);
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

}  // namespace anygpu
