// Scalar functions on the vectors of one instruction set. Highway's guard lets this file in once for each.
#if defined(ANYGPU_SIMD_MATH) == defined(HWY_TARGET_TOGGLE)
#ifdef ANYGPU_SIMD_MATH
#undef ANYGPU_SIMD_MATH
#else
#define ANYGPU_SIMD_MATH
#endif

#include <algorithm>

#include "host/simd_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {

/// The coefficients go from the highest power down.
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float first, Rest... rest) {
  Vector sum = all(first);
  ((sum = hn::MulAdd(sum, x, all(rest))), ...);
  return sum;
}

HWY_INLINE Vector add(Vector a, Vector b) { return hn::Add(a, b); }
HWY_INLINE Vector sub(Vector a, Vector b) { return hn::Sub(a, b); }
HWY_INLINE Vector mul(Vector a, Vector b) { return hn::Mul(a, b); }
HWY_INLINE Vector div(Vector a, Vector b) { return hn::Div(a, b); }
HWY_INLINE Vector at_least(Vector a, Vector low) { return hn::IfThenElse(hn::Lt(a, low), low, a); }
HWY_INLINE Vector at_most(Vector a, Vector high) { return hn::IfThenElse(hn::Gt(a, high), high, a); }
HWY_INLINE Vector max(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }

HWY_INLINE Vector min(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }
HWY_INLINE Vector round(Vector x) { return hn::Round(x); }
HWY_INLINE Vector abs(Vector x) { return hn::Abs(x); }
HWY_INLINE Vector to_floats(Integers x) { return hn::ConvertTo(floats, x); }
/// Highway saturates.
HWY_INLINE Integers to_integers(Vector x) {
  return hn::ConvertTo(integers, hn::IfThenZeroElse(hn::IsNaN(x), x));
}
#if ANYGPU_CONVERTS_FLOAT16
HWY_INLINE Vector to_float16(Vector x) {
  return hn::PromoteTo(floats, hn::DemoteTo(narrow_lanes<hwy::float16_t>, x));
}
#endif

HWY_INLINE Vector power_of_two(hn::Vec<decltype(integers)> exponent) {
  return hn::BitCast(floats, hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(integers, 127))));
}

HWY_INLINE Vector exp(Vector x) {
  const Vector bounded = at_most(at_least(x, all(-87.3F)), all(89));
  const Vector whole = hn::Round(mul(bounded, all(1.44269504F)));
  const Vector rest = hn::MulAdd(whole, all(2.12194440e-4F), hn::MulAdd(whole, all(-0.693359375F), bounded));
  const Vector series = polynomial(rest, 1.37514085e-3F, 8.36892182e-3F, 4.16695337e-2F, 0.166665184F,
                                   0.499999886F, 1.0F, 1.0F);
  // In two steps, since 2^128 is not a float. Subnormal results, which are slow, become zero.
  const auto exponent = hn::ConvertTo(integers, whole);
  const auto half = hn::ShiftRight<1>(exponent);
  return hn::IfThenZeroElse(hn::Lt(x, all(-87.3F)),
                            mul(mul(series, power_of_two(half)), power_of_two(hn::Sub(exponent, half))));
}

HWY_INLINE Vector sigmoid(Vector x) { return div(all(1), add(all(1), exp(hn::Neg(x)))); }

HWY_INLINE Vector saturated(Vector x, float limit, Vector inside) {
  return hn::IfThenElse(hn::Gt(hn::Abs(x), all(limit)), hn::CopySign(all(1), x), inside);
}

// The same rational fits as in kernels/scalar.h.
HWY_INLINE Vector tanh(Vector x) {
  const Vector s = mul(x, x);
  const Vector top = polynomial(s, 1.33190543e-8F, 2.05834676e-5F, 3.49403359e-3F, 0.133797169F, 1.0F);
  const Vector bottom = polynomial(s, 7.76201205e-7F, 3.28309136e-4F, 2.58710701e-2F, 0.467130333F, 1.0F);
  return saturated(x, 7.9F, div(mul(x, top), bottom));
}

HWY_INLINE Vector erf(Vector x) {
  const Vector s = mul(x, x);
  const Vector top = polynomial(s, 2.04601906e-6F, 2.84845068e-4F, 3.77261057e-3F, 5.27694859e-2F,
                                0.190595135F, 1.12837911F);
  const Vector bottom =
      polynomial(s, 3.80477686e-5F, 1.16387277e-3F, 1.49833187e-2F, 0.114183299F, 0.50224328F, 1.0F);
  return saturated(x, 3.62F, div(mul(x, top), bottom));
}

HWY_INLINE Integers integer_add(Integers a, Integers b) { return hn::Add(a, b); }
HWY_INLINE Integers integer_sub(Integers a, Integers b) { return hn::Sub(a, b); }
HWY_INLINE Integers integer_mul(Integers a, Integers b) { return hn::Mul(a, b); }
HWY_INLINE Integers integer_min(Integers a, Integers b) { return hn::Min(a, b); }
HWY_INLINE Integers integer_max(Integers a, Integers b) { return hn::Max(a, b); }
HWY_INLINE Integers shift_left(Integers a, Integers count) {
  return hn::IfThenElseZero(hn::Eq(hn::And(count, all_of(-32)), all_of(0)),
                            hn::Shl(a, hn::And(count, all_of(31))));
}

/// Valid unless both factors are the lowest value.
HWY_INLINE Integers rescale(Integers x, Integers multiplier, Integers exponent) {
#if HWY_TARGET == HWY_SCALAR
  const std::int64_t full = std::int64_t{x.raw << std::max(exponent.raw, 0)} * multiplier.raw;
  const Integers product = all_of(static_cast<std::int32_t>((full + (1 << 30)) >> 31));
#else
  constexpr hn::RepartitionToWide<decltype(integers)> longs;
  const auto rounded = [&](Integers a, Integers b)
                           HWY_ATTR { return hn::Add(hn::MulEven(a, b), hn::Set(longs, 1 << 30)); };
  x = hn::Shl(x, hn::Max(exponent, all_of(0)));
  const Integers product =
      hn::OddEven(hn::BitCast(integers, hn::ShiftLeft<1>(rounded(hn::DupOdd(x), hn::DupOdd(multiplier)))),
                  hn::BitCast(integers, hn::ShiftRight<31>(rounded(x, multiplier))));
#endif
  // Rounding the magnitude sends ties away from zero, and as an unsigned number it cannot overflow.
  constexpr hn::RebindToUnsigned<decltype(integers)> words;
  const auto right = hn::BitCast(words, hn::Max(hn::Neg(exponent), all_of(0)));
  const auto half = hn::ShiftRight<1>(hn::Shl(hn::Set(words, 1), right));
  const Integers size =
      hn::BitCast(integers, hn::Shr(hn::Add(hn::BitCast(words, hn::Abs(product)), half), right));
  return hn::IfThenElse(hn::Lt(product, all_of(0)), hn::Neg(size), size);
}

HWY_INLINE Integers saturating_rescale(Integers x, Integers multiplier, Integers exponent) {
  // The square of the lowest value overflows. With a factor that is one larger, it rounds to the highest.
  const Integers lowest = all_of(INT32_MIN);
  const auto overflows =
      hn::And(hn::Eq(hn::Shl(x, hn::Max(exponent, all_of(0))), lowest), hn::Eq(multiplier, lowest));
  return rescale(x, hn::IfThenElse(overflows, all_of(INT32_MIN + 1), multiplier), exponent);
}

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
