#pragma once

#include "base/data_type.hpp"

namespace anygpu::detail {

/// The format of a signed float of 8 bits or fewer.
struct Minifloat {
  enum Specials : std::uint8_t {
    as_ieee,         ///< The highest exponent holds infinity and NaN.
    nan_at_the_top,  ///< Only the highest magnitude is NaN.
    nan_at_minus_zero,
    none,
  };

  int bits;
  int fraction_bits;
  int bias;
  Specials specials;
  float largest;

  static Minifloat of(DataType type);

  float decode(unsigned code) const;
  /// The value must be one that the format has.
  unsigned encode(float value) const;
};

}  // namespace anygpu::detail
