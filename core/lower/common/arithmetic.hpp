#pragma once

#include <string_view>
#include <vector>

#include "lower/common/builder.hpp"

// Elementwise functions of Values, so that a lowering reads like its formula. A double takes the type of
// the Value beside it.
namespace anygpu::detail {

/// Throws ModelError if the operands' types differ or lie outside the function's domain.
Value apply(Fn fn, const std::vector<Value>& operands);
/// Brings the 32-bit result of 8- or 16-bit arithmetic back into its type's range.
Value wrapped(const Value& x);
/// float16 and bfloat16 are computed in float32. This brings a result back to the precision of its type.
Value rounded(const Value& x);
/// Names another type that is computed alike, for values that are in its range already.
inline Value retyped(Value x, DataType type) {
  x.type = type;
  return x;
}

Value cast(const Value& x, DataType type);
/// The same, except that what is too large for an 8-bit float becomes its largest value.
Value cast_within_range(const Value& x, DataType type);
/// float32 to float8_e8m0. `rounding` is up, down or nearest.
Value to_power_of_two(const Value& x, std::string_view rounding, bool saturates);
Value where(const Value& condition, const Value& if_true, const Value& if_false);
Value logical_not(const Value& x);
Value power(const Value& base, const Value& exponent);

Value atan2(const Value& y, const Value& x);
Value round_ties_away(const Value& x);
/// With tanh in place of erf if `approximate`.
Value gelu(const Value& x, bool approximate);
/// A row of numbers as a constant of this type.
Value numbers(Builder& builder, const std::vector<double>& values, DataType type);

void require_same_type(const Value& a, const Value& b);
void require_float(const Value& x);

inline Value like(const Value& x, double number) { return x.builder->scalar(number, x.type); }

inline Value operator+(const Value& a, const Value& b) { return apply(Fn::add, {a, b}); }
inline Value operator-(const Value& a, const Value& b) { return apply(Fn::sub, {a, b}); }
inline Value operator*(const Value& a, const Value& b) { return apply(Fn::mul, {a, b}); }
inline Value operator/(const Value& a, const Value& b) { return apply(Fn::div, {a, b}); }
inline Value operator+(const Value& a, double b) { return a + like(a, b); }
inline Value operator-(const Value& a, double b) { return a - like(a, b); }
inline Value operator*(const Value& a, double b) { return b == 1 ? a : a * like(a, b); }
inline Value operator/(const Value& a, double b) { return a / like(a, b); }
inline Value operator-(double a, const Value& b) { return like(b, a) - b; }
inline Value operator&(const Value& a, const Value& b) { return apply(Fn::bit_and, {a, b}); }
inline Value operator|(const Value& a, const Value& b) { return apply(Fn::bit_or, {a, b}); }
inline Value operator&(const Value& a, double b) { return a & like(a, b); }
inline Value operator<<(const Value& a, const Value& b) { return apply(Fn::shift_left, {a, b}); }
inline Value operator>>(const Value& a, const Value& b) { return apply(Fn::shift_right, {a, b}); }
inline Value operator<<(const Value& a, int b) { return b == 0 ? a : a << like(a, b); }
inline Value operator>>(const Value& a, int b) { return b == 0 ? a : a >> like(a, b); }
inline Value operator-(const Value& x) { return apply(Fn::neg, {x}); }
inline Value operator<(const Value& a, const Value& b) { return apply(Fn::less, {a, b}); }
inline Value operator<(const Value& a, double b) { return a < like(a, b); }
inline Value operator>(const Value& a, double b) { return like(a, b) < a; }

inline Value equal(const Value& a, const Value& b) { return apply(Fn::equal, {a, b}); }
inline Value equal(const Value& a, double b) { return equal(a, like(a, b)); }
inline Value abs(const Value& x) { return apply(Fn::abs, {x}); }
inline Value sqrt(const Value& x) { return apply(Fn::sqrt, {x}); }
inline Value exp(const Value& x) { return apply(Fn::exp, {x}); }
inline Value log(const Value& x) { return apply(Fn::log, {x}); }
inline Value log1p(const Value& x) { return apply(Fn::log1p, {x}); }
inline Value floor(const Value& x) { return apply(Fn::floor, {x}); }
inline Value round(const Value& x) { return apply(Fn::round, {x}); }
inline Value is_nan(const Value& x) { return logical_not(equal(x, x)); }
inline Value tanh(const Value& x) { return apply(Fn::tanh, {x}); }
inline Value sigmoid(const Value& x) { return apply(Fn::sigmoid, {x}); }
inline Value at_least(const Value& x, double low) { return apply(Fn::at_least, {x, like(x, low)}); }
inline Value at_most(const Value& x, double high) { return apply(Fn::at_most, {x, like(x, high)}); }
inline Value clamp(const Value& x, double low, double high) { return at_most(at_least(x, low), high); }

inline Value softplus(const Value& x) { return at_least(x, 0) + log1p(exp(-abs(x))); }
inline Value hard_sigmoid(const Value& x, double slope, double offset) {
  return clamp(x * slope + offset, 0, 1);
}
inline Value hard_swish(const Value& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }
inline Value sign(const Value& x) { return where(x > 0, like(x, 1), where(x < 0, like(x, -1), x)); }
inline Value elu(const Value& x, double alpha) { return where(x < 0, (exp(x) - 1) * alpha, x); }

}  // namespace anygpu::detail
