#pragma once

#include <string_view>
#include <vector>

#include "lower/common/builder.hpp"

// Functions that rearrange Values. Most only make a view.
namespace anygpu::detail {

/// Turns an axis that may count from the end into a position. Throws ModelError if it is out of range.
Index checked_axis(Index axis, Index rank);
/// The same for a list, in which no axis may repeat.
Shape checked_axes(Shape axes, Index rank);
void require_rank(const Value& x, Index least, Index most);
void require_32_bit_count(Index positions);

/// The same values as a whole storage in row-major order; copies if need be.
Value row_major(const Value& x);
Value reshape(const Value& x, const Shape& shape);
Value unsqueeze(const Value& x, Index axis);
Value concat(const std::vector<Value>& parts, Index axis);
Value gather(const Value& data, const Value& indices, Index axis);
/// A negative count crops. `mode` is constant, reflect, edge or wrap.
Value pad_axis(Value x, Index axis, Index before, Index after, std::string_view mode, const Value& fill);
/// Cuts an axis to a length, or pads it with zeros.
Value with_length(const Value& x, Index axis, Index length);
/// 0, 1, ..., count - 1 as int32, followed by `trailing_axes` axes of size one.
Value iota(Builder& builder, Index count, Index trailing_axes = 0);
/// Drops axes of size one.
Value squeeze(const Value& x, const Shape& axes);
/// As [before the axis, the axis, after it].
Value around_axis(const Value& x, Index axis);

inline Value permute(const Value& x, const Shape& order) { return x.with(x.layout.permuted(order)); }
inline Value move_axis(const Value& x, Index axis, Index destination) {
  return x.with(x.layout.moved(axis, destination));
}
inline Value slice(const Value& x, Index axis, Index start, Index count, Index step = 1) {
  return x.with(x.layout.sliced(axis, start, count, step));
}
inline Value broadcast_to(const Value& x, const Shape& shape) { return x.with(x.layout.broadcast_to(shape)); }
/// With size one along each axis that it is broadcast along.
inline Value without_repeats(const Value& x) { return x.with(x.layout.without_repeats(x.rank())); }

/// A vector with one element for each of the image's channels, shaped to broadcast against the image.
Value per_channel(const Value& vector, const Value& image);

}  // namespace anygpu::detail
