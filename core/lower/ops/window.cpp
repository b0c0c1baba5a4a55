// Convolutions and pools. Their results are channels-last, and elementwise ops keep that order.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/algebra.hpp"
#include "lower/arithmetic.hpp"
#include "lower/geometry.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

Layout volume_layout(const Value& volume, const Geometry& geometry, Index channels) {
  return Layout::row_major(joined(joined({volume.size(0)}, geometry.output_shape()), {channels}));
}

/// [N, D, H, W, C] * [O, KD, KH, KW, C / groups] -> [N, OD, OH, OW, O]
Value convolve(const Value& volume, const Value& filters, const Geometry& geometry, Index groups) {
  Builder& builder = *volume.builder;
  const Window& window = geometry.window;
  const Index outputs = filters.size(0);
  const Index depth = filters.size(-1);
  const Layout layout = volume_layout(volume, geometry, outputs);

  if (groups == 1 && window.taps() == 1 && geometry.output == geometry.input &&
      window.stride == Window{}.stride) {
    return matmul(volume, permute(reshape(filters, {outputs, depth}), {1, 0}));
  }
  if (depth == 1 && outputs == groups) {
    const Value taps = move_axis(filters.with(filters.layout.axes(0, -1)), 0, -1);
    return builder.emit(Depthwise{window}, {volume, taps}, volume.type, layout);
  }
  const Value grouped = volume.with(volume.layout.split(-1, depth).moved(-2, 0));
  const Value weights = filters.with(filters.layout.split(0, outputs / groups).moved(1, -1));
  const Layout grouped_layout = layout.split(-1, outputs / groups).moved(-2, 0);
  return builder.emit(Conv{window}, {grouped, weights}, volume.type, grouped_layout).with(layout);
}

Outputs conv(const Call& in) {
  const Value& x = in[0];
  const Value& weights = in[1];
  require_rank(x, 3, 5);
  require_rank(weights, x.rank(), x.rank());
  require_same_type(x, weights);
  const Index groups = in.integer("group", 1);
  const Shape size = slice_of(weights.shape(), 2, weights.rank());
  if (groups < 1 || weights.count() == 0 || weights.size(0) % groups != 0 ||
      weights.size(1) * groups != x.size(1)) {
    fail<ModelError>("expected weights for {} channels in {} groups, found the shape {}", x.size(1), groups,
                     describe(weights.shape()));
  }
  if (const Shape stated = in.node().get("kernel_shape", size); stated != size) {
    fail<ModelError>("expected kernel_shape to be the weights' {}, found {}", describe(size),
                     describe(stated));
  }
  const Geometry geometry(in, x, size);
  const Value y = from_volume(convolve(to_volume(x), to_volume(weights), geometry, groups), x.rank());
  return in.has(2) ? y + per_channel(in[2], y) : y;
}

Value pool(Fn combine, const Value& x, const Geometry& geometry) {
  const Value volume = to_volume(x);
  const Layout layout = volume_layout(volume, geometry, x.size(1));
  return x.builder->emit(Pool{combine, geometry.window}, {volume}, x.type, layout);
}

/// For each position along one axis, how many of the window's taps an average counts.
std::vector<float> tap_counts(const Geometry& geometry, std::size_t axis, bool count_padding) {
  const Window& window = geometry.window;
  const Index low = count_padding ? -window.pad[axis] : 0;
  const Index high = geometry.input[axis] + (count_padding ? geometry.pad_after[axis] : 0);
  std::vector<float> counts(geometry.output[axis]);
  for (Index position = 0; position < std::ssize(counts); ++position) {
    const Index start = position * window.stride[axis] - window.pad[axis];
    const auto taps_before = [&](Index limit) {
      return std::min(ceil_div(std::max<Index>(limit - start, 0), window.dilation[axis]), window.size[axis]);
    };
    counts[position] = static_cast<float>(taps_before(high) - taps_before(low));
  }
  return counts;
}

Outputs average_pool(const Call& in) {
  require_float(in[0]);
  const Geometry geometry(in, in[0], in.required<Shape>("kernel_shape"));
  Value divisor = in.builder().scalar(1, DataType::float32);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::vector<float> counts = tap_counts(geometry, axis, in.flag("count_include_pad"));
    if (std::ranges::adjacent_find(counts, std::not_equal_to()) == counts.end()) counts.resize(1);
    divisor = divisor *
              in.builder().constant(make_constant(joined({std::ssize(counts)}, Shape(3 - axis, 1)), counts));
  }
  return from_volume(pool(Fn::add, in[0], geometry) / cast(divisor, in[0].type), in[0].rank());
}

Outputs max_pool(const Call& in) {
  const Geometry geometry(in, in[0], in.required<Shape>("kernel_shape"));
  return from_volume(pool(Fn::max, in[0], geometry), in[0].rank());
}

Shape spatial_axes(const Value& x) {
  require_rank(x, 3, max_rank);
  return slice_of(all_axes(x.rank()), 2, x.rank());
}

constexpr OpRow rows[] = {
    {"Conv", 2, 3, "auto_pad dilations group kernel_shape pads strides", conv},
    {"MaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", max_pool},
    {"AveragePool", 1, 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
     average_pool},
    {"GlobalAveragePool", 1, 1, "",
     [](const Call& in) -> Outputs { return mean(in[0], spatial_axes(in[0])); }},
    {"GlobalMaxPool", 1, 1, "",
     [](const Call& in) -> Outputs { return reduce(Fn::max, in[0], spatial_axes(in[0])); }},
};

}  // namespace

std::span<const OpRow> window_ops() { return rows; }

}  // namespace anygpu::detail
