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

#include "host/simd_math.hpp"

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
    HWY_UNROLL(36)
    for (Index i = 0; i < span * span; ++i) d[i] = load(pixels[i] + at);
    HWY_UNROLL(6)
    for (Index i = 0; i < span; ++i) transform_input<tile>(d + i * span, 1);
    HWY_UNROLL(6)
    for (Index i = 0; i < span; ++i) transform_input<tile>(d + i, span);
    HWY_UNROLL(36)
    for (Index i = 0; i < span * span; ++i) store(d[i], square + i * channels + at);
  }
}

template <Index tile>
void winograd_output(const float* square, Index pitch, Index columns, float* pixels) {
  constexpr Index span = tile + 2;
  for (Index at = 0; at < columns; at += lanes) {
    Vector m[span * span];
    HWY_UNROLL(36)
    for (Index i = 0; i < span * span; ++i) m[i] = load(square + i * pitch + at);
    HWY_UNROLL(6)
    for (Index i = 0; i < span; ++i) transform_output<tile>(m + i, span);
    HWY_UNROLL(4)
    for (Index i = 0; i < tile; ++i) transform_output<tile>(m + i * span, 1);
    HWY_UNROLL(16)
    for (Index i = 0; i < tile * tile; ++i) store(m[i / tile * span + i % tile], pixels + i * columns + at);
  }
}

template <class T, auto function, std::size_t... position>
void over_block(const Block* args, Block result, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const T* const inputs[] = {args[position].template row<T>(row)...};
    auto* const out = result.row<hn::TFromV<decltype(function(load(inputs[position])...))>>(row);
    for (Index i = 0; i < columns; i += lanes) store(function(load(inputs[position] + i)...), out + i);
  }
}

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
    case Fn::rescale: return over_block<std::int32_t, saturating_rescale, 0, 1, 2>;
    default: return nullptr;
  }
}

BlockFn block_function(Fn fn, DataType result, DataType argument) {
  using enum DataType;
  if (result == argument)
    return result == float32 ? on_floats(fn) : result == int32 ? on_integers(fn) : nullptr;
  if (fn == Fn::convert && result == float32 && argument == int32)
    return over_block<std::int32_t, to_floats, 0>;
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
    case DataType::float16:
      return is_narrow(from) ? convert_block<hwy::float16_t, float> : convert_block<float, hwy::float16_t>;
#endif
    default: return nullptr;
  }
}

void softmax(float* row, Index length, float least_peak) {
  store(all(-INFINITY), row + length);
  // The maximum may miss a NaN, which reaches the whole row through the sum.
  Vector peak = all(least_peak);
  for (Index i = 0; i < length; i += lanes) peak = at_least(peak, load(row + i));
  peak = hn::MaxOfLanes(floats, peak);
  Vector sum = all(0);
  for (Index i = 0; i < length; i += lanes) {
    const Vector power = exp(sub(load(row + i), peak));
    store(power, row + i);
    sum = add(sum, power);
  }
  // Only a masked row sums to less than 1.
  const Vector factor = div(all(1), at_least(hn::SumOfLanes(floats, sum), all(1)));
  for (Index i = 0; i < length; i += lanes) store(mul(load(row + i), factor), row + i);
}

void rms_norm(const float* row, const float* gains, Index length, float epsilon, float* result) {
  Vector squares = all(0);
  for (Index i = 0; i < length; i += lanes) {
    const Vector values = hn::IfThenElseZero(hn::FirstN(floats, std::min(length - i, lanes)), load(row + i));
    squares = hn::MulAdd(values, values, squares);
  }
  const Vector mean = div(hn::SumOfLanes(floats, squares), all(static_cast<float>(length)));
  const Vector factor = div(all(1), hn::Sqrt(add(mean, all(epsilon))));
  for (Index i = 0; i < length; i += lanes)
    store(mul(mul(load(row + i), factor), load(gains + i)), result + i);
}

template <Index vectors>
HWY_INLINE void sum_taps(const float* first, std::span<const Tap<float>> taps, float* result) {
  Vector sums[vectors];
  std::fill_n(sums, vectors, all(0));
  for (const auto& [offset, weight] : taps) {
    HWY_UNROLL(4)
    for (Index i = 0; i < vectors; ++i) sums[i] = hn::MulAdd(all(weight), load(first + offset + i * lanes), sums[i]);
  }
  for (Index i = 0; i < vectors; ++i) store(sums[i], result + i * lanes);
}

void weighted_sum(const float* first, std::span<const Tap<float>> taps, Index columns, float* result) {
  Index at = 0;
  for (; at + 4 * lanes <= columns; at += 4 * lanes) sum_taps<4>(first + at, taps, result + at);
  for (; at < columns; at += lanes) sum_taps<1>(first + at, taps, result + at);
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
          softmax,
          rms_norm,
          weighted_sum,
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
