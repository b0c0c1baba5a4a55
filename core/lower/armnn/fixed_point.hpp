#pragma once

#include "base/encoding.hpp"
#include "lower/common/call.hpp"

// Fixed-point arithmetic on int32 Values, rounding at every step as gemmlowp and LiteRT do.
// Qm.n has m whole bits and n fraction bits beside its sign.
namespace anygpu::detail {

/// x * mantissa * 2^(exponent - 31), rounded as the node asks.
Value rescale(const Call& in, const Value& x, const Value& mantissa, const Value& exponent);
Value rescale(const Call& in, const Value& x, Multiplier multiplier);
/// Calibration gives a tensor that was always 0 a tiny scale. No multiplier holds such a ratio, and all but 0
/// saturates under it.
inline bool saturates(double ratio) { return ratio >= 0x1p30; }
/// With one ratio, or one for each position along the last axis. For an int64 `x`, the mantissa is rounded to
/// 16 bits.
Value rescale(const Call& in, const Value& x, const std::vector<double>& ratios);

/// The same, with the value that round(x * ratio) has in IEEE doubles, but from integers alone.
Value rescale_as_doubles(const Value& x, const std::vector<double>& ratios);

/// x / 2^count, with ties away from zero.
Value rounding_shift(const Value& x, int count);
Value leading_zeros(const Value& x);

/// Functions of fixed-point numbers that are 16 or 32 bits wide.
struct FixedPoint {
  int bits;

  /// The result has as many whole bits as the two operands together.
  Value multiply(const Value& a, const Value& b) const;
  Value saturating_shift(const Value& x, int count) const;

  /// The argument of these has `whole_bits` whole bits, and the result has none.
  Value exp_of_negative(const Value& x, int whole_bits) const;
  Value sigmoid(const Value& x, int whole_bits) const;
  Value tanh(const Value& x, int whole_bits) const;

  /// 2 / (1 + x) with two whole bits, for an x from 0 to 1 with none.
  Value two_over_one_plus(const Value& x) const;

 private:
  double one() const;
  Value constant(const Value& like_this, double real, int whole_bits) const;
  Value exp_of_quarter(const Value& x) const;
};

/// A number as mantissa * 2^(exponent - 31).
struct Scaled {
  Value mantissa;
  Value exponent;
};

/// Both take positive integers.
Scaled reciprocal(const Value& x);
Scaled inverse_sqrt(const Value& x);

}  // namespace anygpu::detail
