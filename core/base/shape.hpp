#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include "anygpu/types/tensor.hpp"

namespace anygpu::detail {

/// Sizes, strides, offsets and axes. Signed, because strides and ONNX's axes are.
using Index = std::int64_t;

inline constexpr Index max_rank = 8;
/// Far beyond any memory, yet small enough that sizes in bytes cannot overflow.
inline constexpr Index max_elements = Index{1} << 40;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) { return ceil_div(value, multiple) * multiple; }
constexpr Index next_power_of_two(Index least) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(least)));
}
constexpr int log2_of(Index power_of_two) {
  return std::countr_zero(static_cast<std::uint64_t>(power_of_two));
}

/// Throws ModelError for a negative size and UnsupportedError past `max_elements`.
Index element_count(const Shape& shape);

/// NumPy's broadcasting rule. Throws ModelError if the shapes do not fit.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// 0, 1, ..., count - 1.
Shape all_axes(Index count);
Shape slice_of(const Shape& shape, Index begin, Index end);
Shape joined(Shape front, const Shape& back);

std::string describe(const Shape& shape);

}  // namespace anygpu::detail
