// Highway compiles this file once for each instruction set.
#include "host/simd.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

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

/// Combines `term` of each element, in lanes. Halving keeps rounding errors to the logarithm of the length.
template <auto combine, class Term>
Vector fold_lanes(const float* row, Index length, Vector identity, Term term) {
  if (length > 64 * lanes) {
    const Index half = length / (2 * lanes) * lanes;
    return combine(fold_lanes<combine>(row, half, identity, term),
                   fold_lanes<combine>(row + half, length - half, identity, term));
  }
  Vector even = identity;
  Vector odd = identity;
  Index i = 0;
  for (; i + 2 * lanes <= length; i += 2 * lanes) {
    even = combine(even, term(load(row + i)));
    odd = combine(odd, term(load(row + i + lanes)));
  }
  for (; i < length; i += lanes)
    even = combine(
        even, hn::IfThenElse(hn::FirstN(floats, std::min(length - i, lanes)), term(load(row + i)), identity));
  return combine(even, odd);
}

template <class Term>
HWY_INLINE Vector sum_of(const float* row, Index length, Term term) {
  return hn::SumOfLanes(floats, fold_lanes<add>(row, length, all(0), term));
}

float fold(Fn fn, const float* row, Index length) {
  const auto same = [](Vector x) HWY_ATTR { return x; };
  if (fn == Fn::add) return hn::GetLane(sum_of(row, length, same));
  if (fn == Fn::mul) {
    std::array<float, lanes> products;
    store(fold_lanes<mul>(row, length, all(1), same), products.data());
    return std::reduce(products.begin(), products.end(), 1.0F, std::multiplies());
  }
  const Vector extremes = fn == Fn::max ? fold_lanes<max>(row, length, all(-INFINITY), same)
                                        : fold_lanes<min>(row, length, all(INFINITY), same);
  if (!hn::AllFalse(floats, hn::IsNaN(extremes))) return NAN;
  return hn::GetLane(fn == Fn::max ? hn::MaxOfLanes(floats, extremes) : hn::MinOfLanes(floats, extremes));
}

void normalize(const Normalize& how, const float* row, Index length, float* result) {
  const auto same = [](Vector x) HWY_ATTR { return x; };
  const auto write = [&](const float* from, auto term) HWY_ATTR {
    for (Index i = 0; i < length; i += lanes) store(term(load(from + i)), result + i);
  };
  if (how.is_any_softmax()) {
    // The maximum may miss a NaN, which reaches the whole row through the sum.
    const Vector least = all(how.kind == Normalize::softmax ? how.least_peak() : -INFINITY);
    const Vector peak = hn::MaxOfLanes(floats, fold_lanes<at_least>(row, length, least, same));
    const auto power = [&](Vector x) HWY_ATTR { return exp(sub(x, peak)); };
    if (how.kind == Normalize::log_softmax) {
      const Vector shift = all(std::log(hn::GetLane(sum_of(row, length, power))));
      return write(row, [&](Vector x) HWY_ATTR { return sub(sub(x, peak), shift); });
    }
    write(row, power);
    // Only a masked row sums to less than 1.
    const Vector factor = div(all(1), at_least(sum_of(result, length, same), all(1)));
    return write(result, [&](Vector x) HWY_ATTR { return mul(x, factor); });
  }
  const Vector count = all(static_cast<float>(length));
  const Vector mean = how.kind == Normalize::standardize ? div(sum_of(row, length, same), count) : all(0);
  const Vector squares =
      sum_of(row, length, [&](Vector x) HWY_ATTR { return mul(sub(x, mean), sub(x, mean)); });
  const Vector factor = div(all(1), hn::Sqrt(add(div(squares, count), all(how.epsilon))));
  write(row, [&](Vector x) HWY_ATTR { return mul(sub(x, mean), factor); });
}

void transpose(Block from, Block to, Index rows, Index columns) {
  Index whole_rows = 0;
  const Index whole_columns = columns / 4 * 4;
#if HWY_TARGET != HWY_SCALAR
  constexpr hn::Full128<std::uint32_t> four;
  for (; whole_rows + 4 <= rows; whole_rows += 4) {
    for (Index column = 0; column < whole_columns; column += 4) {
      const auto in = [&](Index n) HWY_ATTR {
        return hn::LoadU(four, from.row<std::uint32_t>(column + n) + whole_rows);
      };
      const auto out = [&](Index n, auto a, auto b) HWY_ATTR {
        hn::StoreU(hn::InterleaveLower(four, a, b), four, to.row<std::uint32_t>(whole_rows + n) + column);
        hn::StoreU(hn::InterleaveUpper(four, a, b), four, to.row<std::uint32_t>(whole_rows + n + 1) + column);
      };
      const std::array x{in(0), in(1), in(2), in(3)};
      out(0, hn::InterleaveLower(four, x[0], x[2]), hn::InterleaveLower(four, x[1], x[3]));
      out(2, hn::InterleaveUpper(four, x[0], x[2]), hn::InterleaveUpper(four, x[1], x[3]));
    }
  }
#endif
  for (Index row = 0; row < rows; ++row) {
    for (Index column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      store_element(to.row<std::byte>(row), column,
                    load_element<std::uint32_t>(from.row<std::byte>(column), row));
  }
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
    for (Index i = 0; i < vectors; ++i)
      sums[i] = hn::MulAdd(all(weight), load(first + offset + i * lanes), sums[i]);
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
  return {HWY_ARCH_ARM_A64 ? "NEON" : hwy::TargetName(HWY_TARGET),
          lanes,
          any_winograd_input,
          any_winograd_output,
          fold,
          normalize,
          transpose,
          rms_norm,
          weighted_sum};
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
