// Highway compiles this file once for each instruction set.
#include "host/attention_tiles.hpp"

#include <cmath>

#include "host/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/attention_tiles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "host/simd_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {
namespace {

/// result = result * decays + left x right, where only `left` has no column for each query.
struct ColumnProduct {
  const float* left;
  Index row_pitch;
  Index step_pitch;
  Index steps;
  const float* right;
  float* result;
  const float* decays;  ///< Null to start from zero.
};

template <Index rows, Index vectors>
HWY_INLINE void multiply_rows(const ColumnProduct& product, Index first_row) {
  Vector sums[rows][vectors];
  float* const result = product.result + first_row * vectors * lanes;
  HWY_UNROLL(16)
  for (Index i = 0; i < rows * vectors; ++i) {
    sums[i / vectors][i % vectors] =
        product.decays ? mul(load(result + i * lanes), load(product.decays + i % vectors * lanes)) : all(0);
  }
  const float* left = product.left + first_row * product.row_pitch;
  for (Index step = 0; step < product.steps; ++step, left += product.step_pitch) {
    HWY_UNROLL(16)
    for (Index i = 0; i < rows * vectors; ++i) {
      Vector& sum = sums[i / vectors][i % vectors];
      sum = hn::MulAdd(all(left[i / vectors * product.row_pitch]),
                       load(product.right + (step * vectors + i % vectors) * lanes), sum);
    }
  }
  HWY_UNROLL(16)
  for (Index i = 0; i < rows * vectors; ++i) store(sums[i / vectors][i % vectors], result + i * lanes);
}

template <Index vectors>
void multiply_columns(const ColumnProduct& product, Index rows) {
  constexpr Index height = vectors == 1 || lanes == 16 ? 8 : 4;
  Index row = 0;
  for (; row + height <= rows; row += height) multiply_rows<height, vectors>(product, row);
  for (; row < rows; ++row) multiply_rows<1, vectors>(product, row);
}

void multiply(const ColumnProduct& product, Index rows, Index width) {
  (width == lanes ? multiply_columns<1> : multiply_columns<2>)(product, rows);
}

Index pitch_of(Block block) { return block.pitch / Index{sizeof(float)}; }

void multiply_keys(const QueryColumns& columns, Block keys, Index count, Index depth) {
  multiply({keys.row<float>(0), pitch_of(keys), 1, depth, columns.queries, columns.weights, nullptr}, count,
           columns.width);
}

void add_values(const QueryColumns& columns, Block scores, Index first_key, Block values, Index count,
                Index depth) {
  float decays[2 * lanes];
  for (Index column = 0; column < columns.width; column += lanes) {
    const Integers ends = load(columns.ends + column);
    const Vector earlier_peak = load(columns.peaks + column);
    float* const weights = columns.weights + column;
    // The maximum may miss a NaN, which reaches the whole row through its weight.
    Vector peak = earlier_peak;
    for (Index k = 0; k < count; ++k) {
      const Integers behind = hn::Sub(ends, all_of(static_cast<std::int32_t>(first_key + k + 1)));
      const auto is_seen = hn::And(hn::Gt(behind, all_of(-1)), hn::Lt(behind, all_of(columns.window)));
      const Vector score = hn::IfThenElse(hn::RebindMask(floats, is_seen),
                                          load(scores.row<float>(k) + column), all(-INFINITY));
      store(score, weights + k * columns.width);
      peak = at_least(peak, score);
    }
    const Vector decay = exp(sub(earlier_peak, peak));
    Vector total = mul(load(columns.totals + column), decay);
    for (Index k = 0; k < count; ++k) {
      const Vector weight = exp(sub(load(weights + k * columns.width), peak));
      store(weight, weights + k * columns.width);
      total = add(total, weight);
    }
    store(peak, columns.peaks + column);
    store(total, columns.totals + column);
    store(decay, decays + column);
  }
  multiply({values.row<float>(0), 1, pitch_of(values), count, columns.weights, columns.sums, decays}, depth,
           columns.width);
}

}  // namespace

AttentionTiles describe_attention_tiles() { return {multiply_keys, add_values}; }

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace anygpu::detail::host {

HWY_EXPORT(describe_attention_tiles);

const AttentionTiles& attention_tiles() {
  static const AttentionTiles best = HWY_DYNAMIC_DISPATCH(describe_attention_tiles)();
  return best;
}

}  // namespace anygpu::detail::host
#endif
