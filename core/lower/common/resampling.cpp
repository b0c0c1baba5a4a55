#include "lower/common/resampling.hpp"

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
    const Value weighted = gather(x, at, axis) * weight;
    return skip_zeros ? where(equal(weight, 0), like(x, 0), weighted) : weighted;
  };
  if (taps.count > 4) return squeeze(reduce(Fn::add, terms(positions, weights), {axis + 1}), {axis + 1});
  const auto term = [&](Index tap) {
    return terms(squeeze(slice(positions, 1, tap, 1), {1}), squeeze(slice(weights, 1, tap, 1), {1}));
  };
  Value sum = term(0);
  for (Index tap = 1; tap < taps.count; ++tap) sum = sum + term(tap);
  return sum;
}

}  // namespace anygpu::detail
