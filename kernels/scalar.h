// The scalar functions of core/ir/expression.hpp, applied to every lane of a vector. The variants in a
// program share this file.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// Divides a number that is not negative by one of the selector's divisors.
INLINE int quotient(int number, int magic, int shift) {
#if LANES > 4
  return (ulong)((uint)number << 1) * (uint)magic >> 32 >> shift;  // PoCL's mul_hi takes four products.
#else
  return mul_hi((uint)number << 1, (uint)magic) >> shift;
#endif
}

// Takes the fastest-changing digit off a mixed-radix number.
INLINE int pop_digit(int* number, int radix, int rest) {
  const int digit = *number - rest * radix;
  *number = rest;
  return digit;
}

INLINE float sum_of_lanes(JOIN(float, LANES) value) {
  UNROLL for (int count = LANES; count > 1; count /= 2) value.lo = value.even + value.odd;
  return value.s0;
}

// For one of the first four lanes, known when compiling.
#define lane_of(vector, lane) \
  ((lane) == 0 ? (vector).s0 : (lane) == 1 ? (vector).s1 : (lane) == 2 ? (vector).s2 : (vector).s3)

#if USES_FLOAT16 && defined(cl_khr_fp16)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half f16;
typedef half4 f16v;
#define cast_f16 convert_half4
#define widen_f16 convert_float4
#define read_half_texel(image, at) convert_float4(read_imageh(image, at))
#elif USES_FLOAT16
// PoCL lacks the extension, but its compiler has the type.
typedef _Float16 f16;
typedef f16 f16v __attribute__((ext_vector_type(4)));
#define cast_f16(value) __builtin_convertvector(value, f16v)
#define widen_f16(value) __builtin_convertvector(value, float4)
#define read_half_texel read_imagef
#endif

#define DEFINE_TYPE(T, builtin, mask, lowest, highest)                                                    \
  typedef builtin T;                                                                                      \
  typedef JOIN(builtin, LANES) T##v;                                                                      \
  INLINE T##v select_##T(JOIN(int, LANES) c, T##v a, T##v b) {                                            \
    return JOIN(convert_##mask, LANES)(c) != 0 ? a : b;                                                   \
  }                                                                                                       \
  INLINE T##v add_##T(T##v a, T##v b) { return a + b; }                                                   \
  INLINE T##v sub_##T(T##v a, T##v b) { return a - b; }                                                   \
  INLINE T##v mul_##T(T##v a, T##v b) { return a * b; }                                                   \
  INLINE T##v neg_##T(T##v a) { return -a; }                                                              \
  INLINE T##v min_##T(T##v a, T##v b) { return (a < b) | (a != a) ? a : b; }                              \
  INLINE T##v max_##T(T##v a, T##v b) { return (a > b) | (a != a) ? a : b; }                              \
  INLINE T##v at_least_##T(T##v a, T##v low) { return a < low ? low : a; }                                \
  INLINE T##v at_most_##T(T##v a, T##v high) { return a > high ? high : a; }                              \
  INLINE JOIN(int, LANES) equal_##T(T##v a, T##v b) { return JOIN(convert_int, LANES)(a == b) & 1; }      \
  INLINE JOIN(int, LANES) less_##T(T##v a, T##v b) { return JOIN(convert_int, LANES)(a < b) & 1; }        \
  INLINE JOIN(int, LANES) less_equal_##T(T##v a, T##v b) { return JOIN(convert_int, LANES)(a <= b) & 1; } \
  INLINE T##v identity_add_##T() { return (T##v)(0); }                                                    \
  INLINE T##v identity_mul_##T() { return (T##v)(1); }                                                    \
  INLINE T##v identity_min_##T() { return (T##v)(highest); }                                              \
  INLINE T##v identity_max_##T() { return (T##v)(lowest); }

#define DEFINE_INTEGER(T, builtin, mask, lowest, highest)                                 \
  DEFINE_TYPE(T, builtin, mask, lowest, highest)                                          \
  INLINE T##v abs_##T(T##v a) { return a < (T)0 ? -a : a; }                               \
  INLINE T##v bit_and_##T(T##v a, T##v b) { return a & b; }                               \
  INLINE T##v bit_or_##T(T##v a, T##v b) { return a | b; }                                \
  INLINE T##v bit_xor_##T(T##v a, T##v b) { return a ^ b; }                               \
  INLINE T##v shift_left_##T(T##v a, T##v n) {                                            \
    return (n & -(T)(8 * sizeof(T))) != (T)0 ? (T##v)(0) : a << n;                        \
  }                                                                                       \
  INLINE T##v shift_right_##T(T##v a, T##v n) {                                           \
    return (n & -(T)(8 * sizeof(T))) != (T)0 ? a >> 1 >> (T)(8 * sizeof(T) - 1) : a >> n; \
  }                                                                                       \
  /* Dividing by 0, or the lowest value by -1, would trap on a CPU. */                    \
  INLINE T##v div_##T(T##v a, T##v b) {                                                   \
    const JOIN(mask, LANES) special = (b == (T)0) | ((b < (T)0) & (b == (T) - 1));        \
    return special ? a * b : a / (special ? (T##v)(1) : b);                               \
  }                                                                                       \
  INLINE T##v pow_##T(T##v base, T##v exponent) {                                         \
    const JOIN(mask, LANES) vanishes = (exponent < (T)0) & (abs_##T(base) != (T)1);       \
    T##v product = (T##v)(1);                                                             \
    for (T bit = 0; bit < 8 * sizeof(T); ++bit, base *= base) {                           \
      product = (exponent >> bit & (T)1) != (T)0 ? product * base : product;              \
    }                                                                                     \
    return vanishes ? (T##v)(0) : product;                                                \
  }

DEFINE_TYPE(f32, float, int, -INFINITY, INFINITY)
DEFINE_INTEGER(i32, int, int, INT_MIN, INT_MAX)
DEFINE_INTEGER(u32, uint, int, 0, UINT_MAX)
#define cast_f32 JOIN(convert_float, LANES)
#define cast_i32 JOIN(convert_int, LANES)
#define cast_u32 JOIN(convert_uint, LANES)
#define reinterpret_f32 JOIN(as_float, LANES)
#define reinterpret_u32 JOIN(as_uint, LANES)
#define literal_f32(bits) (f32v)(as_float(bits))
#define literal_i32(bits) (i32v)(bits)
#define literal_u32(bits) (u32v)((uint)(bits))

#if USES_INT64
DEFINE_INTEGER(i64, long, long, LONG_MIN, LONG_MAX)
DEFINE_INTEGER(u64, ulong, long, 0, ULONG_MAX)
#define cast_i64 JOIN(convert_long, LANES)
#define cast_u64 JOIN(convert_ulong, LANES)
#define literal_i64(low, high) (i64v)(upsample(high, (uint)(low)))
#define literal_u64(low, high) (u64v)(upsample((uint)(high), (uint)(low)))
#endif

#define TRUNCATE(builtin, a) JOIN(JOIN(convert_##builtin, LANES), _sat)((a) == (a) ? (a) : 0.0f)
#define truncate_i32(a) TRUNCATE(int, a)
#define truncate_u32(a) TRUNCATE(uint, a)
#define truncate_i64(a) TRUNCATE(long, a)
#define truncate_u64(a) TRUNCATE(ulong, a)

#define DEFINE_FLOAT(T)                                                                             \
  /* Long division: each subtraction is exact. PoCL's fmod is wrong for some vectors of doubles. */ \
  INLINE T##v fmod_##T(T##v a, T##v b) {                                                            \
    const T##v divisor = fabs(b);                                                                   \
    T##v rest = isinf(a) | !(divisor > (T)0) ? (T##v)(NAN) : fabs(a);                               \
    T##v multiple = divisor;                                                                        \
    while (any(multiple + multiple <= rest))                                                        \
      multiple = multiple + multiple <= rest ? multiple + multiple : multiple;                      \
    for (; any(rest >= divisor); multiple *= (T)0.5f)                                               \
      rest = (rest >= multiple) & (rest >= divisor) ? rest - multiple : rest;                       \
    return copysign(rest, a);                                                                       \
  }                                                                                                 \
  INLINE T##v abs_##T(T##v a) { return fabs(a); }                                                   \
  INLINE T##v exp_##T(T##v a) { return exp(a); }                                                    \
  INLINE T##v log_##T(T##v a) { return log(a); }                                                    \
  INLINE T##v log1p_##T(T##v a) { return log1p(a); }                                                \
  INLINE T##v atan_##T(T##v a) { return atan(a); }                                                  \
  INLINE T##v floor_##T(T##v a) { return floor(a); }                                                \
  INLINE T##v ceil_##T(T##v a) { return ceil(a); }                                                  \
  INLINE T##v round_##T(T##v a) { return rint(a); }                                                 \
  INLINE T##v sigmoid_##T(T##v a) { return (T)1 / ((T)1 + exp(-a)); }

DEFINE_FLOAT(f32)

// In PoCL's sin and cos of a vector, one huge lane spoils its neighbours. A GPU works lane by lane anyway.
#define DEFINE_PERIODIC(function)                                         \
  INLINE f32v function##_f32(f32v a) {                                    \
    if (LANES > 4 && !any(fabs(a) >= 0x1p23f)) return function(a);        \
    float lanes[LANES];                                                   \
    JOIN(vstore, LANES)(a, 0, lanes);                                     \
    UNROLL for (int i = 0; i < LANES; ++i) lanes[i] = function(lanes[i]); \
    return JOIN(vload, LANES)(0, lanes);                                  \
  }
DEFINE_PERIODIC(sin)
DEFINE_PERIODIC(cos)

// Quantising needs these two, and PoCL's library spends some twenty instructions on each.
#if LANES > 4 && __clang_major__ >= 15 && defined(__AVX__)
#define round_f32 __builtin_elementwise_roundeven
#undef truncate_i32
#define truncate_i32(a)                                                                      \
  (__builtin_convertvector((a) < 0x1p31f ? ((a) > -0x1p31f ? (a) : -0x1p31f) : 0.0f, i32v) | \
   (cast_i32((a) >= 0x1p31f) & INT_MAX))
#endif

#if USES_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
DEFINE_TYPE(f64, double, long, -INFINITY, INFINITY)
DEFINE_FLOAT(f64)
#define cast_f64 JOIN(convert_double, LANES)
#define reinterpret_f64 JOIN(as_double, LANES)
#define reinterpret_u64 JOIN(as_ulong, LANES)
#define literal_f64(low, high) (f64v)(as_double(upsample(high, (uint)(low))))
#define div_f64(a, b) ((a) / (b))
#define sqrt_f64 sqrt
#define sin_f64 sin
#define cos_f64 cos
#define tanh_f64 tanh
#define erf_f64 erf

// Lane by lane, because in PoCL's pow for vectors of doubles an extreme lane spoils its neighbours.
INLINE f64v pow_f64(f64v base, f64v exponent) {
  double bases[LANES], exponents[LANES];
  JOIN(vstore, LANES)(base, 0, bases);
  JOIN(vstore, LANES)(exponent, 0, exponents);
  for (int i = 0; i < LANES; ++i) bases[i] = pow(bases[i], exponents[i]);
  return JOIN(vload, LANES)(0, bases);
}
#endif

INLINE f32v saturated(f32v x, float limit, f32v inside) {
  return x > limit ? (f32v)(1.0f) : x < -limit ? (f32v)(-1.0f) : inside;
}

// Rational fits, within 4e-7 of the true value. Some drivers' own tanh gives NaN for large arguments.
INLINE f32v tanh_f32(f32v x) {
  const f32v s = x * x;
  const f32v top =
      (((1.33190543e-8f * s + 2.05834676e-5f) * s + 3.49403359e-3f) * s + 0.133797169f) * s + 1.0f;
  const f32v bottom =
      (((7.76201205e-7f * s + 3.28309136e-4f) * s + 2.58710701e-2f) * s + 0.467130333f) * s + 1.0f;
  return saturated(x, 7.9f, x * top / bottom);
}

INLINE f32v erf_f32(f32v x) {
  const f32v s = x * x;
  const f32v top = ((((2.04601906e-6f * s + 2.84845068e-4f) * s + 3.77261057e-3f) * s + 5.27694859e-2f) * s +
                    0.190595135f) *
                       s +
                   1.12837911f;
  const f32v bottom =
      ((((3.80477686e-5f * s + 1.16387277e-3f) * s + 1.49833187e-2f) * s + 0.114183299f) * s + 0.50224328f) *
          s +
      1.0f;
  return saturated(x, 3.62f, x * top / bottom);
}

#define bits_of JOIN(as_uint, LANES)
#define float_of JOIN(as_float, LANES)

// The device's own float32 division and square root may be 2.5 and 3 ULP off, so that 41 / 41 is less than 1.
#define own_div_f32(a, b) ((a) / (b))
#define own_sqrt_f32 sqrt

// For a normal float, these are a whole number from 2^23 to 2^24, and one from 1 to 254.
INLINE u32v significand_of(f32v x) { return (bits_of(x) & 0x7fffffu) | 0x800000u; }
INLINE i32v exponent_of(f32v x) { return cast_i32(bits_of(x) >> 23 & 0xffu); }
INLINE i32v is_normal(i32v exponent) { return (exponent > 0) & (exponent < 255); }

// a * 2^23 - b * c, which is exact if it is small, though both sides overflow.
INLINE i32v remainder_of(u32v a, u32v b, i32v c) { return JOIN(as_int, LANES)((a << 23) - b * bits_of(c)); }

// Each estimates the result's significand with the device's own function, and corrects it twice by its
// remainder: to within one, and then to the nearest.
INLINE f32v div_f32(f32v a, f32v b) {
  const u32v bottom = significand_of(b);
  const i32v is_less = significand_of(a) < bottom;
  const u32v top = is_less ? significand_of(a) << 1 : significand_of(a);
  const f32v inverse = 1.0f / cast_f32(bottom);
  i32v digits = cast_i32(cast_f32(top) * 0x1p23f * inverse);
  digits += cast_i32(rint(cast_f32(remainder_of(top, bottom, digits)) * inverse));
  const i32v twice_rest = 2 * remainder_of(top, bottom, digits);
  digits += (twice_rest < -cast_i32(bottom)) - (twice_rest > cast_i32(bottom));

  const i32v exponent = exponent_of(a) - exponent_of(b) + is_less + 127;
  const u32v size = min((bits_of(min(exponent, 255) - 1) << 23) + bits_of(digits), 0x7f800000u);
  const f32v exact = float_of(size | ((bits_of(a) ^ bits_of(b)) & 0x80000000u));
  // The reciprocal of a huge b is flushed to zero, which would turn an infinite a into NaN.
  const f32v otherwise = isinf(a) & is_normal(exponent_of(b)) ? a * b : a / b;
  return is_normal(exponent_of(a)) & is_normal(exponent_of(b)) & (exponent > 0) ? exact : otherwise;
}

INLINE f32v sqrt_f32(f32v x) {
  const i32v exponent = exponent_of(x) + 127;
  const u32v square = significand_of(x) << bits_of(exponent & 1);
  const f32v estimate = sqrt(cast_f32(square) * 0x1p23f);
  i32v digits = cast_i32(estimate);
  digits += cast_i32(rint(cast_f32(remainder_of(square, bits_of(digits), digits)) * 0.5f / estimate));
  const i32v rest = remainder_of(square, bits_of(digits), digits);
  digits += (rest <= -digits) - (rest > digits);
  const f32v exact = float_of((((exponent >> 1) - 1) << 23) + digits);
  return is_normal(exponent_of(x)) & (x > 0.0f) ? exact : sqrt(x);
}

// The device's own may be 16 ULP off. Small whole powers and square roots are taken exactly, since shapes are
// computed from them.
INLINE f32v pow_f32(f32v base, f32v exponent) {
  const i32v bits = truncate_i32(exponent) & 63;
  f32v product = 1.0f;
  f32v square = base;
  UNROLL for (int bit = 1; bit < 64; bit *= 2, square *= square) {
    product = (bits & bit) != 0 ? product * square : product;
  }
  const f32v other = (exponent == 0.5f) & (base > 0.0f) ? sqrt_f32(base) : pow(base, exponent);
  return cast_f32(bits) == exponent ? product : other;
}

INLINE f32v to_float16_f32(f32v x) {
#if LANES == 16 && defined(__AVX512F__)
  return __builtin_ia32_vcvtph2ps512_mask(__builtin_ia32_vcvtps2ph512_mask(x, 0, (short16)(0), 0xffff), x,
                                          0xffff, 4);
#else
  // Adding a power of two 13 places higher leaves exactly the digits that a float16 has.
  const f32v magic = float_of(bits_of(at_least_f32(fabs(x), (f32v)(0x1p-14f))) & 0x7f800000u) * 8192.0f;
  return fabs(x) < 65520.0f ? copysign(fabs(x) + magic - magic, x) : x * INFINITY;
#endif
}

INLINE f32v to_bfloat16_f32(f32v x) {
  return x == x ? float_of((bits_of(x) + 0x7fffu + (bits_of(x) >> 16 & 1u)) & 0xffff0000u) : (f32v)(NAN);
}

INLINE f32v binade_f32(f32v x) { return float_of(bits_of(x) & 0x7f800000u); }

// x86 multiplies pairs of shorts and adds each pair. signed_pairs takes the high byte of each short.
#if LANES == 16 && defined(__AVX512BW__)
typedef short Shorts __attribute__((vector_size(64)));
#define mul_int16_pairs(a, b) \
  as_int16(__builtin_ia32_pmaddwd512(__builtin_astype(a, Shorts), __builtin_astype(b, Shorts)))
#define signed_pairs(words) as_int16(__builtin_astype(words, Shorts) >> 8)
#elif LANES == 8 && defined(__AVX2__)
#define mul_int16_pairs(a, b) as_int8(__builtin_ia32_pmaddwd256(as_short16(a), as_short16(b)))
#define signed_pairs(words) as_int8(as_short16(words) >> (short)8)
#endif

#ifdef mul_int16_pairs
#define mul_int16(a, b) mul_int16_pairs(a, (b) & 0xffff)
#else
#define mul_int16 mul24
#endif

#define mul_high_u32 mul_hi
#define leading_zeros_u32 clz

// Both take the 64-bit product as two words, since not every device has a long. Only CPUs have 8 lanes or
// more.
INLINE i32v rescale_i32(i32v x, i32v multiplier, i32v exponent) {
  const i32v right = max(-exponent, 0);
  const i32v mask = ~((i32v)(-1) << right);
  x <<= max(exponent, 0);
#if LANES >= 8
  const i32v doubled =
      cast_i32((JOIN(convert_long, LANES)(x) * JOIN(convert_long, LANES)(multiplier) + (1 << 30)) >> 31);
#else
  const i32v doubled =
      2 * mul_hi(x, multiplier) + ((cast_i32(bits_of(x) * bits_of(multiplier) >> 30) + 1) >> 1);
#endif
  // Only the square of the lowest value comes out as the lowest value.
  const i32v product = doubled == INT_MIN ? INT_MAX : doubled;
  return (product >> right) - ((product & mask) > (mask >> 1) - (product >> 31));
}

INLINE i32v bits_from(i32v high, u32v low, i32v first) {
  return first >= 32 ? high >> (first - 32) : high << 1 << (31 - first) | cast_i32(low >> bits_of(first));
}

INLINE i32v rescale_once_i32(i32v x, i32v multiplier, i32v exponent) {
  const i32v high = mul_hi(x, multiplier);
  const u32v low = bits_of(x) * bits_of(multiplier);
  return bits_from(high, low, 31 - exponent) + (bits_from(high, low, 30 - exponent) & 1);
}

INLINE u32v philox_u32(u32v left, u32v right, u32v key) {
  for (int round = 0; round < 10; ++round, key += 0x9E3779B9u) {
    const u32v low = left * 0xD256D193u;
    left = mul_hi(left, (u32v)(0xD256D193u)) ^ key ^ right;
    right = low;
  }
  return left;
}

#include "forms.h"
