#pragma once

#include <optional>

#include "lower/common/geometry.hpp"

// Exact sums of products of quantised values. Bytes are multiplied as they are stored, and the share of their
// zero points is taken off each sum.
namespace anygpu::detail {

/// An operand of a matmul or a convolution: values of at most 8 bits less a zero point in their range, as
/// int16. It copies only values that are stored more widely.
Value centered_bytes(const Value& x, int zero_point);

struct QuantizedValue {
  Value values;
  std::optional<Value> zero_point;  ///< It broadcasts against the values.
};

/// Swaps the last two axes, if it has two.
QuantizedValue transposed(QuantizedValue x);

/// As int16 if that holds every difference, else as int32.
Value centered(const QuantizedValue& x);

/// A zero point may vary along the rows of `a` and along the columns of `b`.
Value integer_matmul(const QuantizedValue& a, const QuantizedValue& b);
/// The weights' zero point may vary along their first axis.
Value integer_convolution(WindowRule rule, const QuantizedValue& x, const QuantizedValue& weights);

}  // namespace anygpu::detail
