// The scalar functions of core/ir/expression.hpp, applied to every lane of a vector.

// f32s is a scalar and f32v a vector. The bare name is no macro, so that it can be pasted into other names.
#define f32s float
#define f32v vec4
#define i32s int
#define i32v ivec4
#define u32s uint
#define u32v uvec4
#define i64s int64_t
#define i64v i64vec4
#define u64s uint64_t
#define u64v u64vec4

#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)

// GLSL's own min and max may drop a NaN, so these compare and pick.
#define DEFINE_TYPE(suffix, V, lowest, highest)                                        \
  V select##suffix(ivec4 c, V a, V b) { return mix(b, a, notEqual(c, ivec4(0))); }     \
  V add##suffix(V a, V b) { return a + b; }                                            \
  V sub##suffix(V a, V b) { return a - b; }                                            \
  V mul##suffix(V a, V b) { return a * b; }                                            \
  V neg##suffix(V a) { return -a; }                                                    \
  V at_least##suffix(V a, V low) {                                                     \
    precise V r = mix(a, low, lessThan(a, low));                                       \
    return r;                                                                          \
  }                                                                                    \
  V at_most##suffix(V a, V high) {                                                     \
    precise V r = mix(a, high, greaterThan(a, high));                                  \
    return r;                                                                          \
  }                                                                                    \
  V min##suffix(V a, V b) { return mix(at_most##suffix(a, b), b, is_nan(b)); }         \
  V max##suffix(V a, V b) { return mix(at_least##suffix(a, b), b, is_nan(b)); }        \
  ivec4 equal##suffix(V a, V b) { return ivec4(equal(a, b)) & ivec4(not(is_nan(a))); } \
  ivec4 less##suffix(V a, V b) { return ivec4(lessThan(a, b)); }                       \
  ivec4 less_equal##suffix(V a, V b) { return ivec4(lessThanEqual(a, b)); }            \
  V identity_add##suffix() { return V(0); }                                            \
  V identity_mul##suffix() { return V(1); }                                            \
  V identity_min##suffix() { return V(highest); }                                      \
  V identity_max##suffix() { return V(lowest); }

#define DEFINE_INTEGER(suffix, V, bits, lowest, highest)                                                  \
  bvec4 is_nan(V a) { return bvec4(false); }                                                              \
  DEFINE_TYPE(suffix, V, lowest, highest)                                                                 \
  V abs##suffix(V a) { return mix(a, -a, lessThan(a, V(0))); }                                            \
  V bit_and##suffix(V a, V b) { return a & b; }                                                           \
  V bit_or##suffix(V a, V b) { return a | b; }                                                            \
  V bit_xor##suffix(V a, V b) { return a ^ b; }                                                           \
  V truncate##suffix(vec4 a) {                                                                            \
    const V inside = mix(V(a), V(lowest), lessThanEqual(a, vec4(lowest)));                                \
    return mix(mix(inside, V(highest), greaterThanEqual(a, vec4(highest))), V(0), is_nan(a));             \
  }                                                                                                       \
  /* Dividing by 0, or the lowest value by -1, is undefined. For these and for 1, a * b is the answer. */ \
  V div##suffix(V a, V b) {                                                                               \
    const bvec4 special = equal(abs##suffix(b) >> 1, V(0));                                               \
    return mix(a / mix(b, V(1), special), a * b, special);                                                \
  }                                                                                                       \
  V pow##suffix(V base, V exponent) {                                                                     \
    const V negative_power = mix(V(0), V(1), equal(abs##suffix(base), V(1)));                             \
    V product = mix(V(1), negative_power, lessThan(exponent, V(0)));                                      \
    for (int bit = 0; bit < bits; ++bit, base *= base) {                                                  \
      product = mix(product, product * base, notEqual(exponent >> bit & V(1), V(0)));                     \
    }                                                                                                     \
    return product;                                                                                       \
  }

// By its bits, because a compiler may assume that no float is a NaN.
bvec4 is_nan(vec4 a) { return greaterThan(floatBitsToUint(a) & 0x7fffffffu, uvec4(0x7f800000u)); }

DEFINE_TYPE(_f32, vec4, -INFINITY, INFINITY)
DEFINE_INTEGER(_i32, ivec4, 32, (-0x7fffffff - 1), 0x7fffffff)
DEFINE_INTEGER(_u32, uvec4, 32, 0u, 0xffffffffu)
#define cast_f32 vec4
#define cast_i32 ivec4
#define cast_u32 uvec4
#define literal_f32(bits) vec4(intBitsToFloat(bits))
#define literal_i32(bits) ivec4(bits)
#define literal_u32(bits) uvec4(bits)

#if USES_INT64
DEFINE_INTEGER(_i64, i64vec4, 64, (-0x7fffffffffffffffl - 1l), 0x7fffffffffffffffl)
DEFINE_INTEGER(_u64, u64vec4, 64, 0ul, 0xfffffffffffffffful)
#define cast_i64 i64vec4
#define cast_u64 u64vec4
#define literal_i64(low, high) i64vec4(pack64(ivec2(low, high)))
#define literal_u64(low, high) u64vec4(pack64(uvec2(low, high)))
#endif

#define abs_f32 abs
#define sqrt_f32 sqrt
#define floor_f32 floor
#define ceil_f32 ceil
#define round_f32 roundEven

vec4 div_f32(vec4 a, vec4 b) { return a / b; }

vec4 exp_f32(vec4 x) { return mix(exp(x), x, is_nan(x)); }

// GLSL leaves log undefined at zero and below.
vec4 log_f32(vec4 x) {
  const vec4 edge = mix(vec4(NAN), vec4(-INFINITY), equal(x, vec4(0)));
  return mix(mix(edge, log(x), greaterThan(x, vec4(0))), x, is_nan(x));
}

// GLSL's pow takes positive bases only.
vec4 pow_f32(vec4 base, vec4 exponent) {
  const vec4 size = mix(exp_f32(exponent * log_f32(abs(base))), vec4(1), equal(abs(base), vec4(1)));
  const vec4 whole = mix(-size, size, equal(floor(exponent * 0.5) * 2, exponent));
  const vec4 of_negative = mix(mix(vec4(NAN), size, isinf(base)), whole, equal(floor(exponent), exponent));
  return mix(mix(size, of_negative, lessThan(base, vec4(0))), vec4(1), equal(exponent, vec4(0)));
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

vec4 sigmoid_f32(vec4 x) { return 1 / (1 + exp_f32(-x)); }

vec4 softplus_f32(vec4 x) {
  const vec4 e = exp_f32(-abs(x));
  // Where 1 + e would round most of e away, the series of log(1 + e) stands in.
  const vec4 series = e * (1 - e * (0.5 - e * (1.0 / 3 - e * 0.25)));
  return at_least_f32(x, vec4(0)) + mix(log_f32(1 + e), series, lessThan(e, vec4(0.03)));
}
