#pragma once

#include "lower/common/builder.hpp"

// Functions of Values that combine many elements into one.
namespace anygpu::detail {

/// NumPy's matmul.
Value matmul(const Value& a, const Value& b);

/// The same, except that narrow integers give int32, as they do in a convolution.
Value matmul_sums(const Value& a, const Value& b);
inline DataType sum_type(DataType type) { return is_float(type) ? type : compute_type(type); }

/// Reduces distinct, non-negative `axes` with add, mul, min or max, and keeps them with size one.
Value reduce(Fn combine, const Value& x, const Shape& axes);
Value mean(const Value& x, const Shape& axes);

/// Each element combined, by add or mul, with all that come before it along an axis.
Value running(Fn combine, const Value& x, Index axis);

/// Where along an axis its first or last extreme lies, as int32 with that axis kept. A NaN is the extreme.
Value extreme_position(Fn extreme, const Value& x, Index axis, bool last = false);

/// Normalises over all the axes from `first_axis` on, taken together.
Value normalize(const Normalize& how, const Value& x, Index first_axis);
Value normalize_along(const Normalize& how, const Value& x, Index axis);

}  // namespace anygpu::detail
