#include "base/minifloat.hpp"

#include <algorithm>

namespace anygpu::detail {

Minifloat Minifloat::of(DataType type) {
  switch (type) {
    case DataType::float8_e4m3: return {8, 3, 7, nan_at_the_top, 448};
    case DataType::float8_e5m2: return {8, 2, 15, as_ieee, 57344};
    case DataType::float8_e4m3fnuz: return {8, 3, 8, nan_at_minus_zero, 240};
    case DataType::float8_e5m2fnuz: return {8, 2, 16, nan_at_minus_zero, 57344};
    default: return {4, 1, 1, none, 6};
  }
}

float Minifloat::decode(unsigned code) const {
  const unsigned sign = 1U << (bits - 1);
  if (specials == nan_at_minus_zero && code == sign) return NAN;
  const int exponent = static_cast<int>((code & (sign - 1)) >> fraction_bits);
  const unsigned fraction = code & ((1U << fraction_bits) - 1);
  const unsigned digits = exponent == 0 ? fraction : fraction | 1U << fraction_bits;
  float size = std::ldexp(static_cast<float>(digits), std::max(exponent, 1) - bias - fraction_bits);
  if (size > largest) size = specials == as_ieee && fraction == 0 ? INFINITY : NAN;
  return (code & sign) == 0 ? size : -size;
}

unsigned Minifloat::encode(float value) const {
  const unsigned sign = 1U << (bits - 1);
  if (specials == nan_at_minus_zero && (value == 0 || std::isnan(value))) return value == 0 ? 0 : sign;
  const float size = std::min(largest, std::abs(value));
  const int exponent = std::max(std::ilogb(size), 1 - bias);
  unsigned code = ((exponent + bias - 1) << fraction_bits) +
                  static_cast<unsigned>(std::ldexp(size, fraction_bits - exponent));
  // Infinity follows the largest value, and NaN follows that.
  if (specials == as_ieee && !std::isfinite(value)) code += std::isnan(value) ? 3 : 1;
  if (specials == nan_at_the_top && !std::isfinite(value)) ++code;
  return std::signbit(value) ? code | sign : code;
}

}  // namespace anygpu::detail
