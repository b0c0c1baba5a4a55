// Correctly rounded division and square root. The device's own may be several ULP off, so that 41 / 41 is
// less than 1. Each function here estimates the result's significand with the device's own, and corrects it
// by its exact remainder: first to within one unit, and then to the nearest.

#define own_div_f32(a, b) ((a) / (b))
#define own_sqrt_f32 sqrt

// For a normal float, these are a whole number from 2^23 to 2^24, and one from 1 to 254.
ivec4 significand_of(vec4 x) { return floatBitsToInt(x) & 0x7fffff | 0x800000; }
ivec4 exponent_of(vec4 x) { return floatBitsToInt(x) >> 23 & 0xff; }
bvec4 is_normal(vec4 x) { return lessThan(uvec4(exponent_of(x) - 1), uvec4(254)); }
bvec4 both(bvec4 a, bvec4 b) { return mix(bvec4(false), a, b); }

// a * 2^23 - b * c, which is exact if it is small, though both sides overflow.
ivec4 remainder_of(ivec4 a, ivec4 b, ivec4 c) { return (a << 23) - b * c; }

vec4 div_f32(vec4 a, vec4 b) {
  const ivec4 bottom = significand_of(b);
  const ivec4 is_less = ivec4(lessThan(significand_of(a), bottom));
  const ivec4 top = significand_of(a) << is_less;
  const vec4 inverse = 1 / vec4(bottom);
  ivec4 digits = ivec4(vec4(top) * 8388608 * inverse);
  digits += ivec4(roundEven(vec4(remainder_of(top, bottom, digits)) * inverse));
  const ivec4 twice_rest = 2 * remainder_of(top, bottom, digits);
  digits += ivec4(greaterThan(twice_rest, bottom)) - ivec4(lessThan(twice_rest, -bottom));

  const ivec4 exponent = exponent_of(a) - exponent_of(b) - is_less + 127;
  const uvec4 size = min(uvec4((min(exponent, 255) - 1 << 23) + digits), 0x7f800000u);
  const vec4 exact = uintBitsToFloat(size | (floatBitsToUint(a) ^ floatBitsToUint(b)) & 0x80000000u);
  // The reciprocal of a huge b is flushed to zero, which would turn an infinite a into NaN.
  const vec4 otherwise = mix(a / b, a * b, both(isinf(a), is_normal(b)));
  return mix(otherwise, exact, both(both(is_normal(a), is_normal(b)), greaterThan(exponent, ivec4(0))));
}

// GLSL leaves the root of a negative number undefined, and a device's own need not keep 0 and infinity.
#define SPECIAL_ROOT(V, x) mix(x, V(NAN), lessThan(x, V(0)))

vec4 sqrt_f32(vec4 x) {
  const ivec4 exponent = exponent_of(x) + 127;
  const ivec4 square = significand_of(x) << (exponent & 1);
  const vec4 estimate = sqrt(vec4(square) * 8388608);
  ivec4 digits = ivec4(estimate);
  digits += ivec4(roundEven(vec4(remainder_of(square, digits, digits)) * 0.5 / estimate));
  const ivec4 rest = remainder_of(square, digits, digits);
  digits += ivec4(greaterThan(rest, digits)) - ivec4(lessThanEqual(rest, -digits));
  const vec4 positive = mix(sqrt(x), intBitsToFloat(((exponent >> 1) - 1 << 23) + digits), is_normal(x));
  return mix(SPECIAL_ROOT(vec4, x), positive, both(greaterThan(x, vec4(0)), not(isinf(x))));
}

#if USES_FLOAT64
// Vulkan asks no more of these than of the float32 ones.
const double last_place = 1.0lf / 4503599627370496.0lf;  // Of a number from 1 to 2.

// The first 26 bits, so that products of two such halves are exact.
dvec4 upper_half(dvec4 x) {
  precise dvec4 scaled = x * 134217729.0lf;
  precise dvec4 upper = scaled - (scaled - x);
  return upper;
}

// a - b * c, where the two sides nearly cancel. It is Dekker's product, since fma need not be fused.
dvec4 remainder_of(dvec4 a, dvec4 b, dvec4 c) {
  const dvec4 b1 = upper_half(b);
  const dvec4 c1 = upper_half(c);
  precise dvec4 product = b * c;
  precise dvec4 rest =
      a - product - (b1 * c1 - product + b1 * (c - c1) + (b - b1) * c1 + (b - b1) * (c - c1));
  return rest;
}

bvec4 is_ordinary(dvec4 x) { return both(greaterThan(abs(x), dvec4(0)), not(isinf(x))); }

dvec4 div_f64(dvec4 a, dvec4 b) {
  ivec4 top_exponent, bottom_exponent;
  dvec4 top = frexp(abs(a), top_exponent);
  const dvec4 bottom = frexp(abs(b), bottom_exponent);
  const bvec4 is_less = lessThan(top, bottom);
  top = mix(top, top * 2, is_less);
  precise dvec4 digits = top / bottom;
  UNROLL for (int step = 0; step < 2; ++step) digits += remainder_of(top, digits, bottom) / bottom;
  const dvec4 twice_rest = 2 * remainder_of(top, digits, bottom) * (1 / last_place);
  digits += last_place * (dvec4(greaterThan(twice_rest, bottom)) - dvec4(lessThan(twice_rest, -bottom)));

  const ivec4 exponent = clamp(top_exponent - bottom_exponent - ivec4(is_less), -1100, 1100);
  precise dvec4 exact = sign(a) * sign(b) * digits * ldexp(dvec4(1), exponent >> 1) *
                        ldexp(dvec4(1), exponent - (exponent >> 1));
  return mix(mix(a / b, a * sign(b), is_ordinary(b)), exact, both(is_ordinary(a), is_ordinary(b)));
}

dvec4 sqrt_f64(dvec4 x) {
  ivec4 exponent;
  dvec4 square = frexp(x, exponent);
  square *= dvec4(4 - 2 * (exponent & 1));
  precise dvec4 digits = sqrt(square);
  UNROLL for (int step = 0; step < 2; ++step) digits += remainder_of(square, digits, digits) / (2 * digits);
  const dvec4 rest = remainder_of(square, digits, digits) * (1 / last_place);
  digits += last_place * (dvec4(greaterThan(rest, digits)) - dvec4(lessThanEqual(rest, -digits)));
  const dvec4 exact = digits * ldexp(dvec4(1), exponent - 1 >> 1);
  return mix(SPECIAL_ROOT(dvec4, x), exact, both(greaterThan(x, dvec4(0)), not(isinf(x))));
}
#endif
