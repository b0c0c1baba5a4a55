#include "lower/common/resampling.hpp"

#include <algorithm>

#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {

Value resample_axis(const Value& x, Index axis, const ResizeTaps& taps, bool skip_zeros) {
  Builder& builder = *x.builder;
  const Shape table{std::ssize(taps.positions) / taps.count, taps.count};
  const Value positions = builder.constant(make_constant(table, taps.positions));
  if (taps.count == 1 && !skip_zeros) return gather(x, reshape(positions, {table[0]}), axis);

  const Shape trailing(x.rank() - 1 - axis, 1);
  const Value weights = cast(builder.constant(make_constant(joined(table, trailing), taps.weights)), x.type);
  const auto terms = [&](const Value& at, const Value& weight) {
    const Value product = gather(x, at, axis) * weight;
    return skip_zeros ? where(equal(weight, 0), like(x, 0), product) : product;
  };
  if (taps.count > 4) return squeeze(reduce(Fn::add, terms(positions, weights), {axis + 1}), {axis + 1});
  const auto term = [&](Index tap) {
    return terms(squeeze(slice(positions, 1, tap, 1), {1}), squeeze(slice(weights, 1, tap, 1), {1}));
  };
  Value sum = term(0);
  for (Index tap = 1; tap < taps.count; ++tap) sum = sum + term(tap);
  return sum;
}

ResizeTaps transposed(const ResizeTaps& taps, Index inputs) {
  std::vector<Shape> readers(inputs);
  ResizeTaps result{1};
  for (Index at = 0; at < std::ssize(taps.positions); ++at) {
    if (taps.weights[at] == 0) continue;
    Shape& list = readers[taps.positions[at]];
    list.push_back(at);
    result.count = std::max(result.count, std::ssize(list));
  }
  for (const Shape& list : readers) {
    for (Index i = 0; i < result.count; ++i) {
      result.positions.push_back(static_cast<std::int32_t>(i < std::ssize(list) ? list[i] / taps.count : 0));
      result.weights.push_back(i < std::ssize(list) ? taps.weights[list[i]] : 0);
    }
  }
  return result;
}

}  // namespace anygpu::detail
