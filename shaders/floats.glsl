// The scalar functions on floats. GLSL's own are loosely specified, and it has none for doubles.

vec4 exp_f32(vec4 x) { return mix(exp(x), x, is_nan(x)); }

// GLSL leaves log undefined at zero and below, and near one bounds only its absolute error.
vec4 log_f32(vec4 x) {
  const vec4 r = (x - 1) / (x + 1);
  const vec4 s = r * r;
  const vec4 near_one = r * (2 + s * (2.0 / 3 + s * (2.0 / 5 + s * (2.0 / 7))));
  const vec4 inside = mix(log(x), near_one, lessThan(abs(x - 1), vec4(0.25)));
  const vec4 edge = mix(vec4(NAN), vec4(-INFINITY), equal(x, vec4(0)));
  return mix(mix(edge, inside, greaterThan(x, vec4(0))), x, is_nan(x));
}

// sin(x + quarter_turns * pi / 2). The built-in ones need only be within 2^-11, and only up to pi.
vec4 turned_sine(vec4 x, int quarter_turns) {
  const vec4 turns = roundEven(x * 0.636619772);
  precise vec4 r =
      x - turns * 1.5703125 - turns * 4.83751297e-4 - turns * 7.54953362e-8 - turns * 2.56334407e-12;
  const vec4 s = r * r;
  const vec4 sine = r + r * s * (-1.0 / 6 + s * (1.0 / 120 + s * (-1.0 / 5040 + s / 362880)));
  const vec4 cosine = 1 + s * (-0.5 + s * (1.0 / 24 + s * (-1.0 / 720 + s / 40320)));
  const ivec4 quadrant = ivec4(turns) + quarter_turns;
  const vec4 size = mix(sine, cosine, notEqual(quadrant & 1, ivec4(0)));
  return mix(size, -size, notEqual(quadrant & 2, ivec4(0)));
}

vec4 sin_f32(vec4 x) { return turned_sine(x, 0); }
vec4 cos_f32(vec4 x) { return turned_sine(x, 1); }

vec4 saturated(vec4 x, float limit, vec4 inside) {
  return mix(mix(inside, vec4(1), greaterThan(x, vec4(limit))), vec4(-1), lessThan(x, vec4(-limit)));
}

// Rational fits, within 4e-7 of the true value. Some drivers' own tanh gives NaN for large arguments.
vec4 tanh_f32(vec4 x) {
  const vec4 s = x * x;
  const vec4 top = (((1.33190543e-8 * s + 2.05834676e-5) * s + 3.49403359e-3) * s + 0.133797169) * s + 1;
  const vec4 bottom = (((7.76201205e-7 * s + 3.28309136e-4) * s + 2.58710701e-2) * s + 0.467130333) * s + 1;
  return saturated(x, 7.9, x * top / bottom);
}

vec4 erf_f32(vec4 x) {
  const vec4 s = x * x;
  const vec4 top =
      ((((2.04601906e-6 * s + 2.84845068e-4) * s + 3.77261057e-3) * s + 5.27694859e-2) * s + 0.190595135) *
          s +
      1.12837911;
  const vec4 bottom =
      ((((3.80477686e-5 * s + 1.16387277e-3) * s + 1.49833187e-2) * s + 0.114183299) * s + 0.50224328) * s +
      1;
  return saturated(x, 3.62, x * top / bottom);
}

// Reflected to at most tan(pi / 8), where eight terms of the series suffice.
vec4 atan_f32(vec4 x) {
  const vec4 size = abs(x);
  const bvec4 middle = greaterThan(size, vec4(0.41421356));
  const bvec4 far = greaterThan(size, vec4(2.41421356));
  const vec4 r = mix(mix(size, (size - 1) / (size + 1), middle), -1 / size, far);
  vec4 series = vec4(0);
  UNROLL for (int n = 15; n > 0; n -= 2) series = 1.0 / n - r * r * series;
  const vec4 angle = (vec4(middle) + vec4(far)) * 0.785398163 + r * series;
  return mix(angle, -angle, lessThan(x, vec4(0)));
}

vec4 with_sign_of(vec4 x, vec4 size) {
  return uintBitsToFloat(floatBitsToUint(size) | (floatBitsToUint(x) & 0x80000000u));
}

// Adding a power of two 13 places higher leaves exactly the digits that a float16 has.
vec4 to_float16_f32(vec4 x) {
  const vec4 magic = uintBitsToFloat(floatBitsToUint(max(abs(x), 6.103515625e-5)) & 0x7f800000u) * 8192;
  precise vec4 size = abs(x) + magic - magic;
  return mix(with_sign_of(x, mix(vec4(INFINITY), size, lessThan(abs(x), vec4(65520)))), x, is_nan(x));
}

vec4 to_bfloat16_f32(vec4 x) {
  const uvec4 bits = floatBitsToUint(x);
  return mix(uintBitsToFloat((bits + 0x7fffu + (bits >> 16 & 1u)) & 0xffff0000u), vec4(NAN), is_nan(x));
}

vec4 binade_f32(vec4 x) { return uintBitsToFloat(floatBitsToUint(x) & 0x7f800000u); }

vec4 round_f32(vec4 x) { return roundEven(x); }

#include "quotients.glsl"

// The error of exp(y * log(x)) grows with the product. So x's power of two is taken out, and multiplied by y
// in two exact parts.
vec4 positive_pow(vec4 x, vec4 y) {
  const ivec4 twos = floatBitsToInt(x) - floatBitsToInt(0.75) >> 23;
  const vec4 digits = intBitsToFloat(floatBitsToInt(x) - (twos << 23));
  const vec4 high = uintBitsToFloat(floatBitsToUint(y) & 0xfffff000u);
  const vec4 rough = y * log_f32(x);
  const vec4 whole = roundEven(rough * 1.44269504);
  precise vec4 rest = (high * twos - whole + (y - high) * twos) * 0.693147181 + y * log_f32(digits);
  const bvec4 is_ordinary =
      lessThan(mix(vec4(99), abs(rough), greaterThan(x, vec4(1.1754944e-38))), vec4(87));
  return mix(exp_f32(rough), exp(rest) * intBitsToFloat(ivec4(whole) + 127 << 23), is_ordinary);
}

#define DEFINE_FLOAT(suffix, V)                                                                           \
  V abs##suffix(V a) { return abs(a); }                                                                   \
  V floor##suffix(V a) { return floor(a); }                                                               \
  V ceil##suffix(V a) { return ceil(a); }                                                                 \
  V sigmoid##suffix(V x) { return 1 / (1 + exp##suffix(-x)); }                                            \
  /* Near zero 1 + x would round most of x away, so the series of 2 atanh(x / (2 + x)) stands in. */      \
  V log1p##suffix(V x) {                                                                                  \
    const V r = x / (2 + x);                                                                              \
    V series = V(0);                                                                                      \
    UNROLL for (int n = 15; n > 0; n -= 2) series = V(2) / n + r * r * series;                            \
    return mix(log##suffix(1 + x), r * series, lessThan(abs(x), V(0.2)));                                 \
  }                                                                                                       \
  /* Small whole powers and square roots are taken exactly, since shapes are computed from them. */       \
  V pow##suffix(V base, V exponent) {                                                                     \
    V size = mix(positive_pow(abs(base), exponent), V(1), equal(abs(base), V(1)));                        \
    size = mix(size, sqrt##suffix(abs(base)), equal(exponent, V(0.5)));                                   \
    V product = V(1);                                                                                     \
    V square = abs(base);                                                                                 \
    const ivec4 bits = ivec4(exponent) & 63;                                                              \
    UNROLL for (int bit = 1; bit < 64; bit *= 2, square *= square) {                                      \
      product = mix(product, product * square, notEqual(bits & bit, ivec4(0)));                           \
    }                                                                                                     \
    size = mix(size, product, equal(V(bits), exponent));                                                  \
    const V whole = mix(-size, size, equal(floor(exponent * 0.5) * 2, exponent));                         \
    const V of_negative = mix(mix(V(NAN), size, isinf(base)), whole, equal(floor(exponent), exponent));   \
    return mix(mix(size, of_negative, lessThan(base, V(0))), V(1), equal(exponent, V(0)));                \
  }                                                                                                       \
  /* Long division: each subtraction is exact. */                                                         \
  V fmod##suffix(V a, V b) {                                                                              \
    const V divisor = mix(abs(b), V(NAN), equal(b, V(0)));                                                \
    V rest = mix(mix(abs(a), V(NAN), isinf(a)), V(NAN), is_nan(divisor));                                 \
    ivec4 exponent;                                                                                       \
    const V digits = frexp(divisor, exponent);                                                            \
    for (int step = 0; step < 2100 && any(greaterThanEqual(rest, divisor)); ++step) {                     \
      const bvec4 smaller = lessThan(frexp(rest, exponent), digits);                                      \
      rest = mix(rest, rest - ldexp(digits, exponent - ivec4(smaller)), greaterThanEqual(rest, divisor)); \
    }                                                                                                     \
    return mix(rest, -rest, lessThan(a, V(0)));                                                           \
  }

DEFINE_FLOAT(_f32, vec4)

#if USES_FLOAT64
#include "doubles.glsl"
#endif
