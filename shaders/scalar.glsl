// The scalar functions of core/ir/expression.hpp, applied to every lane of a vector.

// f32s is a scalar and f32v a vector. The bare name is no macro, so that it can be pasted into other names.
#define f32s float
#define f32v vec4
#define f64s double
#define f64v dvec4
#define i32s int
#define i32v ivec4
#define u32s uint
#define u32v uvec4
#define i64s int64_t
#define i64v i64vec4
#define u64s uint64_t
#define u64v u64vec4

#define reinterpret_f32 uintBitsToFloat
#define reinterpret_u32 floatBitsToUint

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

#define DEFINE_TRUNCATE(suffix, V, From, lowest, highest)                                     \
  V truncate##suffix(From a) {                                                                \
    const V inside = mix(V(a), V(lowest), lessThanEqual(a, From(lowest)));                    \
    return mix(mix(inside, V(highest), greaterThanEqual(a, From(highest))), V(0), is_nan(a)); \
  }

#if USES_FLOAT64
#define IF_FLOAT64(text) text
bvec4 is_nan(dvec4 a) { return isnan(a); }
#else
#define IF_FLOAT64(text)
#endif

#define DEFINE_INTEGER(suffix, V, bits, lowest, highest)                                                   \
  bvec4 is_nan(V a) { return bvec4(false); }                                                               \
  DEFINE_TYPE(suffix, V, lowest, highest)                                                                  \
  V abs##suffix(V a) { return mix(a, -a, lessThan(a, V(0))); }                                             \
  V bit_and##suffix(V a, V b) { return a & b; }                                                            \
  V bit_or##suffix(V a, V b) { return a | b; }                                                             \
  V bit_xor##suffix(V a, V b) { return a ^ b; }                                                            \
  V shift_left##suffix(V a, V n) { return mix(V(0), a << n, equal(n & V(-bits), V(0))); }                  \
  V shift_right##suffix(V a, V n) { return mix(a >> 1 >> (bits - 1), a >> n, equal(n & V(-bits), V(0))); } \
  DEFINE_TRUNCATE(suffix, V, vec4, lowest, highest)                                                        \
  IF_FLOAT64(DEFINE_TRUNCATE(suffix, V, dvec4, lowest, highest))                                           \
  /* Dividing by 0, or the lowest value by -1, is undefined. For these and for 1, a * b is the answer. */  \
  V div##suffix(V a, V b) {                                                                                \
    const bvec4 special = equal(abs##suffix(b) >> 1, V(0));                                                \
    return mix(a / mix(b, V(1), special), a * b, special);                                                 \
  }                                                                                                        \
  V pow##suffix(V base, V exponent) {                                                                      \
    const V negative_power = mix(V(0), V(1), equal(abs##suffix(base), V(1)));                              \
    V product = mix(V(1), negative_power, lessThan(exponent, V(0)));                                       \
    for (int bit = 0; bit < bits; ++bit, base *= base) {                                                   \
      product = mix(product, product * base, notEqual(exponent >> bit & V(1), V(0)));                      \
    }                                                                                                      \
    return product;                                                                                        \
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

uvec4 mul_high_u32(uvec4 a, uvec4 b) {
  uvec4 high, low;
  umulExtended(a, b, high, low);
  return high;
}

uvec4 leading_zeros_u32(uvec4 a) { return uvec4(31 - findMSB(a)); }

// Both take the 64-bit product as two words, since not every device has an int64_t.
ivec4 rescale_i32(ivec4 x, ivec4 multiplier, ivec4 exponent) {
  const ivec4 right = max(-exponent, 0);
  const ivec4 mask = ~(ivec4(-1) << right);
  ivec4 high, low;
  imulExtended(x << max(exponent, 0), multiplier, high, low);
  const ivec4 rounding = ((low >> 30 & 3) + 1) >> 1;
  const ivec4 product = mix(2 * high + rounding, ivec4(0x7fffffff), equal(high, ivec4(1 << 30)));
  return (product >> right) + ivec4(greaterThan(product & mask, (mask >> 1) - (product >> 31)));
}

ivec4 bits_from(ivec4 high, ivec4 low, ivec4 first) {
  return mix(high << 1 << (31 - first) | ivec4(uvec4(low) >> first), high >> (first - 32),
             greaterThan(first, ivec4(31)));
}

ivec4 rescale_once_i32(ivec4 x, ivec4 multiplier, ivec4 exponent) {
  ivec4 high, low;
  imulExtended(x, multiplier, high, low);
  return bits_from(high, low, 31 - exponent) + (bits_from(high, low, 30 - exponent) & 1);
}

uvec4 philox_u32(uvec4 left, uvec4 right, uvec4 key) {
  UNROLL for (int round = 0; round < 10; ++round, key += 0x9E3779B9u) {
    uvec4 high, low;
    umulExtended(left, uvec4(0xD256D193u), high, low);
    left = high ^ key ^ right;
    right = low;
  }
  return left;
}

#include "floats.glsl"
