// Highway compiles this file once for each instruction set.
#include "host/simd.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/data_type.hpp"
#include "host/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>


#include "host/simd_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {
namespace {

// The same transforms as in kernels/winograd.h.
template <Index tile>
HWY_INLINE void transform_input(Vector* d, Index step) {
  const Vector d0 = d[0];
  const Vector d1 = d[step];
  const Vector d2 = d[2 * step];
  const Vector d3 = d[3 * step];
  if constexpr (tile == 2) {
    d[0] = d0 - d2;
    d[step] = d1 + d2;
    d[2 * step] = d2 - d1;
    d[3 * step] = d1 - d3;
  } else {
    const Vector d4 = d[4 * step];
    const Vector even = d4 - all(2.25) * d2;
    const Vector odd = d3 - all(2.25) * d1;
    const Vector far_even = d4 - all(0.5625) * d2;
    const Vector far_odd = d3 - all(0.5625) * d1;
    d[0] = all(1.265625) * d0 - all(2.8125) * d2 + d4;
    d[step] = even + all(0.75) * odd;
    d[2 * step] = even - all(0.75) * odd;
    d[3 * step] = far_even + all(1.5) * far_odd;
    d[4 * step] = far_even - all(1.5) * far_odd;
    d[5 * step] = all(1.265625) * d1 - all(2.8125) * d3 + d[5 * step];
  }
}

template <Index tile>
HWY_INLINE void transform_output(Vector* m, Index step) {
  const Vector sum = m[step] + m[2 * step];
  const Vector difference = m[step] - m[2 * step];
  if constexpr (tile == 2) {
    m[0] = m[0] + sum;
    m[step] = difference - m[3 * step];
  } else {
    const Vector far_sum = m[3 * step] + m[4 * step];
    const Vector far_difference = m[3 * step] - m[4 * step];
    m[0] = m[0] + sum + far_sum;
    m[step] = all(0.75) * difference + all(1.5) * far_difference;
    m[2 * step] = all(0.5625) * sum + all(2.25) * far_sum;
    m[3 * step] = all(0.421875) * difference + all(3.375) * far_difference + m[5 * step];
  }
}

template <Index tile>
void winograd_input(const float* const* pixels, Index channels, float* square) {
  constexpr Index span = tile + 2;
  for (Index next = 0; next < channels; next += lanes) {
    // The last vector steps back, so that it stores nothing past a row.
    const Index at = std::min(next, channels - lanes);
    Vector d[span * span];
    HWY_UNROLL(36) for (Index i = 0; i < span * span; ++i) d[i] = load(pixels[i] + at);
    HWY_UNROLL(6) for (Index i = 0; i < span; ++i) transform_input<tile>(d + i * span, 1);
    HWY_UNROLL(6) for (Index i = 0; i < span; ++i) transform_input<tile>(d + i, span);
    HWY_UNROLL(36) for (Index i = 0; i < span * span; ++i) store(d[i], square + i * channels + at);
  }
}

template <Index tile>
void winograd_output(const float* square, Index pitch, Index columns, float* pixels) {
  constexpr Index span = tile + 2;
  for (Index at = 0; at < columns; at += lanes) {
    Vector m[span * span];
    HWY_UNROLL(36) for (Index i = 0; i < span * span; ++i) m[i] = load(square + i * pitch + at);
    HWY_UNROLL(6) for (Index i = 0; i < span; ++i) transform_output<tile>(m + i, span);
    HWY_UNROLL(4) for (Index i = 0; i < tile; ++i) transform_output<tile>(m + i * span, 1);
    HWY_UNROLL(16)
    for (Index i = 0; i < tile * tile; ++i) store(m[i / tile * span + i % tile], pixels + i * columns + at);
  }
}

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
HWY_INLINE Integers to_integers(Vector x) { return hn::ConvertTo(integers, hn::IfThenZeroElse(hn::IsNaN(x), x)); }
#if ANYGPU_CONVERTS_FLOAT16
HWY_INLINE Vector to_float16(Vector x) { return hn::PromoteTo(floats, hn::DemoteTo(narrow_lanes<hwy::float16_t>, x)); }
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

#if HWY_TARGET == HWY_SCALAR
constexpr BlockFn rescale_block = nullptr;
#else
HWY_INLINE Integers rescale(Integers x, Integers multiplier, Integers exponent) {
  constexpr hn::RepartitionToWide<decltype(integers)> longs;
  const auto rounded = [&](Integers a, Integers b) {
    return hn::Add(hn::MulEven(a, b), hn::Set(longs, 1 << 30));
  };
  x = hn::Shl(x, hn::Max(exponent, all_of(0)));
  const Integers doubled =
      hn::OddEven(hn::BitCast(integers, hn::ShiftLeft<1>(rounded(hn::DupOdd(x), hn::DupOdd(multiplier)))),
                  hn::BitCast(integers, hn::ShiftRight<31>(rounded(x, multiplier))));
  // Only the square of the lowest value comes out as the lowest value.
  const Integers product = hn::IfThenElse(hn::Eq(doubled, all_of(INT32_MIN)), all_of(INT32_MAX), doubled);
  const Integers right = hn::Max(hn::Neg(exponent), all_of(0));
  const Integers mask = hn::Not(hn::Shl(all_of(-1), right));
  const Integers half = hn::Sub(hn::ShiftRight<1>(mask), hn::ShiftRight<31>(product));
  return hn::Sub(hn::Shr(product, right), hn::VecFromMask(integers, hn::Gt(hn::And(product, mask), half)));
}
#endif

template <class T, auto function, std::size_t... position>
void over_block(const Block* args, Block result, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const T* const inputs[] = {args[position].template row<T>(row)...};
    auto* const out = result.row<hn::TFromV<decltype(function(load(inputs[position])...))>>(row);
    for (Index i = 0; i < columns; i += lanes) store(function(load(inputs[position] + i)...), out + i);
  }
}

#if HWY_TARGET != HWY_SCALAR
constexpr BlockFn rescale_block = over_block<std::int32_t, rescale, 0, 1, 2>;
#endif

BlockFn on_floats(Fn fn) {
  switch (fn) {
    case Fn::add: return over_block<float, add, 0, 1>;
    case Fn::sub: return over_block<float, sub, 0, 1>;
    case Fn::mul: return over_block<float, mul, 0, 1>;
    case Fn::div: return over_block<float, div, 0, 1>;
    case Fn::min: return over_block<float, min, 0, 1>;
    case Fn::round: return over_block<float, round, 0>;
    case Fn::abs: return over_block<float, abs, 0>;
#if ANYGPU_CONVERTS_FLOAT16
    case Fn::to_float16: return over_block<float, to_float16, 0>;
#endif
    case Fn::max: return over_block<float, max, 0, 1>;
    case Fn::at_least: return over_block<float, at_least, 0, 1>;
    case Fn::at_most: return over_block<float, at_most, 0, 1>;
    case Fn::exp: return over_block<float, exp, 0>;
    case Fn::sigmoid: return over_block<float, sigmoid, 0>;
    case Fn::tanh: return over_block<float, tanh, 0>;
    case Fn::erf: return over_block<float, erf, 0>;
    default: return nullptr;
  }
}

BlockFn on_integers(Fn fn) {
  switch (fn) {
    case Fn::add: return over_block<std::int32_t, integer_add, 0, 1>;
    case Fn::sub: return over_block<std::int32_t, integer_sub, 0, 1>;
    case Fn::mul: return over_block<std::int32_t, integer_mul, 0, 1>;
    case Fn::min:
    case Fn::at_most: return over_block<std::int32_t, integer_min, 0, 1>;
    case Fn::max:
    case Fn::at_least: return over_block<std::int32_t, integer_max, 0, 1>;
    case Fn::shift_left: return over_block<std::int32_t, shift_left, 0, 1>;
    case Fn::rescale: return rescale_block;
    default: return nullptr;
  }
}

BlockFn block_function(Fn fn, DataType result, DataType argument) {
  using enum DataType;
  if (result == argument) return result == float32 ? on_floats(fn) : result == int32 ? on_integers(fn) : nullptr;
  if (fn == Fn::convert && result == float32 && argument == int32) return over_block<std::int32_t, to_floats, 0>;
  if (fn == Fn::convert && result == int32 && argument == float32) return over_block<float, to_integers, 0>;
  return nullptr;
}

template <class From, class To>
HWY_INLINE void convert_vector(const From* from, To* to) {
  if constexpr (std::is_integral_v<From> == std::is_integral_v<To>) {
    store(load(from), to);
  } else if constexpr (std::is_integral_v<From>) {
    store(to_floats(load(from)), to);
  } else {
    store(hn::ConvertTo(integers, load(from)), to);
  }
}

template <class From, class To>
void convert_block(const Block* args, Block result, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const From* const from = args[0].row<From>(row);
    To* const to = result.row<To>(row);
    Index i = 0;
    for (; i + lanes <= columns; i += lanes) convert_vector(from + i, to + i);
    if (i == columns) continue;
    std::array<To, lanes> last;
    convert_vector(from + i, last.data());
    std::copy_n(last.data(), columns - i, to + i);
  }
}

template <class Narrow>
BlockFn integer_conversion(DataType from, DataType to) {
  if (to == DataType::int32) return convert_block<Narrow, std::int32_t>;
  if (to == DataType::float32) return convert_block<Narrow, float>;
  return from == DataType::int32 ? convert_block<std::int32_t, Narrow> : convert_block<float, Narrow>;
}

BlockFn conversion(DataType from, DataType to) {
  switch (is_narrow(from) ? from : to) {
    case DataType::int8: return integer_conversion<std::int8_t>(from, to);
    case DataType::uint8: return integer_conversion<std::uint8_t>(from, to);
    case DataType::int16: return integer_conversion<std::int16_t>(from, to);
    case DataType::uint16: return integer_conversion<std::uint16_t>(from, to);
#if ANYGPU_CONVERTS_FLOAT16
    case DataType::float16: return is_narrow(from) ? convert_block<hwy::float16_t, float> : convert_block<float, hwy::float16_t>;
#endif
    default: return nullptr;
  }
}

HWY_INLINE Vector sum_above(Vector a, Vector b, Vector low) { return at_least(add(a, b), low); }
HWY_INLINE Vector sum_between(Vector a, Vector b, Vector low, Vector high) {
  return at_most(sum_above(a, b, low), high);
}
HWY_INLINE Integers integer_sum_above(Integers a, Integers b, Integers low) {
  return hn::Max(hn::Add(a, b), low);
}
HWY_INLINE Integers integer_sum_between(Integers a, Integers b, Integers low, Integers high) {
  return hn::Min(integer_sum_above(a, b, low), high);
}

BlockFn bounded_sum(DataType type, bool has_upper_bound) {
  if (type == DataType::float32)
    return has_upper_bound ? over_block<float, sum_between, 0, 1, 2, 3>
                           : over_block<float, sum_above, 0, 1, 2>;
  if (type != DataType::int32) return nullptr;
  return has_upper_bound ? over_block<std::int32_t, integer_sum_between, 0, 1, 2, 3>
                         : over_block<std::int32_t, integer_sum_above, 0, 1, 2>;
}

void any_winograd_input(Index tile, const float* const* pixels, Index channels, float* square) {
  (tile == 2 ? winograd_input<2> : winograd_input<4>)(pixels, channels, square);
}

void any_winograd_output(Index tile, const float* square, Index pitch, Index columns, float* pixels) {
  (tile == 2 ? winograd_output<2> : winograd_output<4>)(square, pitch, columns, pixels);
}

}  // namespace

Simd describe_simd() {
  return {hwy::TargetName(HWY_TARGET),
          lanes,
          any_winograd_input,
          any_winograd_output,
          block_function,
          bounded_sum,
          conversion};
}

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace anygpu::detail::host {

HWY_EXPORT(describe_simd);

const Simd& simd() {
  static const Simd best = HWY_DYNAMIC_DISPATCH(describe_simd)();
  return best;
}

}  // namespace anygpu::detail::host
#endif
