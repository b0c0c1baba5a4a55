#include "lower/common/resampling.hpp"

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

Value emit_blend(const Blend& how, const Value& table, const Value& indices, const Value& weights) {
  return table.builder->emit(how, {table, indices, cast(weights, compute_type(table.type))}, table.type,
                             Layout::row_major({table.size(0), indices.size(0), table.size(2)}));
}

/// Each tap of one axis with each of the next.
AxisTaps crossed(const AxisTaps& first, const AxisTaps& second) {
  const Value down = unsqueeze(first.positions, -1);
  const Value across = unsqueeze(second.positions, -2);
  const Value positions = where((down < 0) | (across < 0), like(down, -1), down + across);
  const Value weights = unsqueeze(first.weights, -1) * unsqueeze(second.weights, -2);
  const Shape both = broadcast_shapes(positions.shape(), weights.shape());
  const Shape flat = joined(slice_of(both, 0, std::ssize(both) - 2), {both.back() * both.end()[-2]});
  return {reshape(broadcast_to(positions, both), flat), reshape(broadcast_to(weights, both), flat)};
}

}  // namespace

Value as_pixels(const Value& sums, DataType type) {
  if (sums.type == type || is_float(type)) return cast(sums, type);
  const auto [low, high] = range_of(type);
  return cast(clamp(sums, low, high), type);
}

Value resample_axis(const Value& x, Index axis, const ResizeTaps& taps, bool skip_zeros) {
  Builder& builder = *x.builder;
  const Shape table{std::ssize(taps.positions) / taps.count, taps.count};
  if (taps.count == 1 && !skip_zeros)
    return gather(x, builder.constant(make_constant({table[0]}, taps.positions)), axis);
  // Working in memory order keeps an image channels-last.
  const Shape order = x.layout.memory_order();
  const Value ordered = permute(x, order);
  axis = inverse_order(order)[axis];
  std::vector<std::int32_t> positions = taps.positions;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (skip_zeros && taps.weights[i] == 0) positions[i] = -1;
  }
  Shape shape = ordered.shape();
  shape[axis] = table[0];
  const Value sums =
      emit_blend({}, around_axis(ordered, axis), builder.constant(make_constant(table, positions)),
                 reshape(numbers(builder, taps.weights, compute_type(x.type)), table));
  return permute(reshape(wrapped(sums), shape), inverse_order(order));
}

AxisTaps linear_taps(const Value& coordinates, Index size) {
  const Value source = unsqueeze(coordinates, -1);
  const Value at = floor(source) + numbers(*source.builder, {0, 1}, source.type);
  const Value is_inside = (at > -1) & (at < static_cast<double>(size));
  return {cast(where(is_inside, at, like(at, -1)), DataType::int32), 1 - abs(at - source)};
}

Value sample(const Value& images, const Value& image, std::vector<AxisTaps> taps, Fn combine) {
  const Layout pixels = Layout::row_major(slice_of(images.shape(), 0, images.rank() - 1));
  if (!std::in_range<std::int32_t>(pixels.count()))
    fail<UnsupportedError>("sampling {} is not supported: it must have fewer than 2^31 pixels",
                           describe(images.shape()));
  for (Index axis = 1; AxisTaps & each : taps) {
    // Large sizes are not exact in float32, so a position that was computed in it may lie just past the end.
    Value offsets = at_most(each.positions, static_cast<double>(pixels.size(axis) - 1)) *
                    static_cast<double>(pixels.stride(axis));
    if (axis++ == 1) offsets = offsets + unsqueeze(image, -1) * static_cast<double>(pixels.stride(0));
    each.positions = where(each.positions < 0, like(offsets, -1), offsets);
  }
  for (; taps.size() > 2; taps.erase(taps.begin())) taps[1] = crossed(taps[0], taps[1]);

  Shape points;
  for (const auto& [positions, weights] : taps) {
    for (const Value& part : {positions, weights})
      points = broadcast_shapes(points, slice_of(part.shape(), 0, part.rank() - 1));
  }
  if (pixels.count() == 0) return broadcast_to(like(images, 0), joined(points, {images.size(-1)}));
  const auto table_of = [&](Value AxisTaps::* part) {
    std::vector<Value> parts;
    parts.reserve(taps.size());
    for (const AxisTaps& each : taps)
      parts.push_back(broadcast_to(each.*part, joined(points, {each.positions.size(-1)})));
    const Value all = concat(parts, -1);
    return reshape(all, {element_count(points), all.size(-1)});
  };
  const Value blended = emit_blend({combine, taps.size() == 2 ? taps[1].positions.size(-1) : 0},
                                   reshape(images, {1, pixels.count(), images.size(-1)}),
                                   table_of(&AxisTaps::positions), table_of(&AxisTaps::weights));
  return reshape(blended, joined(points, {images.size(-1)}));
}

}  // namespace anygpu::detail
