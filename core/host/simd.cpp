// Highway compiles this file once for each instruction set.
#include "host/simd.hpp"

#include <limits>

// Arrays of accumulators need vectors whose size is known at compile time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
constexpr hn::ScalableTag<std::int32_t> integers;
constexpr Index lanes = hn::MaxLanes(floats);
using Vector = hn::Vec<decltype(floats)>;

HWY_INLINE Vector all(float value) { return hn::Set(floats, value); }

template <Index rows, Index vectors>
void multiply_fixed_tile(const TileProduct<float>& tile) {
  Vector sums[rows][vectors];
  HWY_UNROLL(8) for (Index r = 0; r < rows; ++r) {
    HWY_UNROLL(4) for (Index v = 0; v < vectors; ++v) sums[r][v] = all(0);
  }
  const float* panel = tile.panel;
  for (Index tap = 0; tap < tile.taps; ++tap) {
    const float* const* left = tile.rows + tap * tile_rows;
    for (Index k = 0; k < tile.depth; ++k, panel += tile.panel_stride) {
      Vector right[vectors];
      HWY_UNROLL(4) for (Index v = 0; v < vectors; ++v) right[v] = hn::LoadU(floats, panel + v * lanes);
      HWY_UNROLL(8) for (Index r = 0; r < rows; ++r) {
        const Vector factor = all(left[r][k]);
        HWY_UNROLL(4)
        for (Index v = 0; v < vectors; ++v) sums[r][v] = hn::MulAdd(factor, right[v], sums[r][v]);
      }
    }
  }
  float* const out = tile.sums;
  HWY_UNROLL(8) for (Index r = 0; r < rows; ++r) {
    HWY_UNROLL(4)
    for (Index v = 0; v < vectors; ++v) hn::StoreU(sums[r][v], floats, out + (r * vectors + v) * lanes);
  }
}

template <Index rows>
void multiply_rows(const TileProduct<float>& tile) {
  switch (tile.width / lanes) {
    case 1: return multiply_fixed_tile<rows, 1>(tile);
    case 2: return multiply_fixed_tile<rows, 2>(tile);
    case 3: return multiply_fixed_tile<rows, 3>(tile);
    default: return multiply_fixed_tile<rows, 4>(tile);
  }
}

void multiply_tile(const TileProduct<float>& tile) {
  if (tile.row_count == 1) return multiply_rows<1>(tile);
  if (tile.row_count <= 4) return multiply_rows<4>(tile);
  multiply_rows<tile_rows>(tile);
}

void multiply_taps(const TapProducts<float>& pixel) {
  for (Index i = 0; i < pixel.columns; i += lanes) {
    Vector sum = all(0);
    for (Index tap = 0; tap < pixel.taps; ++tap) {
      sum = hn::MulAdd(hn::LoadU(floats, pixel.pixels[tap] + i), hn::LoadU(floats, pixel.weights[tap] + i),
                       sum);
    }
    hn::StoreU(sum, floats, pixel.sums + i);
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

template <Vector (*function)(Vector)>
void unary(const Block* args, Block result, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const float* a = args[0].row<float>(row);
    auto* out = result.row<float>(row);
    for (Index i = 0; i < columns; i += lanes)
      hn::StoreU(function(hn::LoadU(floats, a + i)), floats, out + i);
  }
}

template <Vector (*function)(Vector, Vector)>
void binary(const Block* args, Block result, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const float* a = args[0].row<float>(row);
    const float* b = args[1].row<float>(row);
    auto* out = result.row<float>(row);
    for (Index i = 0; i < columns; i += lanes) {
      hn::StoreU(function(hn::LoadU(floats, a + i), hn::LoadU(floats, b + i)), floats, out + i);
    }
  }
}

BlockFn block_function(Fn fn) {
  switch (fn) {
    case Fn::add: return binary<add>;
    case Fn::sub: return binary<sub>;
    case Fn::mul: return binary<mul>;
    case Fn::div: return binary<div>;
    case Fn::max: return binary<max>;
    case Fn::at_least: return binary<at_least>;
    case Fn::at_most: return binary<at_most>;
    case Fn::exp: return unary<exp>;
    case Fn::sigmoid: return unary<sigmoid>;
    case Fn::tanh: return unary<tanh>;
    case Fn::erf: return unary<erf>;
    default: return nullptr;
  }
}

}  // namespace

Simd describe_simd() {
  return {hwy::TargetName(HWY_TARGET), lanes, multiply_tile, multiply_taps, block_function};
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
