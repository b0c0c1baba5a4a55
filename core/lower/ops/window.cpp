// Convolutions and pools. Their results are channels-last, and elementwise ops keep that order.
#include <algorithm>

#include "lower/algebra.hpp"
#include "lower/arithmetic.hpp"
#include "lower/convolution.hpp"
#include "lower/geometry.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

Value with_bias(const Call& in, const Value& y) { return in.has(2) ? y + per_channel(in[2], y) : y; }

Value pool(Fn combine, const Value& x, const Geometry& geometry) {
  const Value volume = to_volume(x);
  const Layout layout = geometry.output_layout(x.size(0), x.size(1));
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

/// For each of a window's taps, in row-major order, where in the volume it lies, or -1 in the padding.
/// The shape is [OD, OH, OW, 1, taps], and `pitches` are those of the three axes.
Value tap_positions(Builder& builder, const Geometry& geometry, const Window::Triple& pitches) {
  const Window& window = geometry.window;
  Value position = builder.scalar(0, DataType::int32);
  Value outside = builder.scalar(0, DataType::boolean);
  for (Index axis = 0; axis < 3; ++axis) {
    const auto number = [&](const Window::Triple& values) { return static_cast<double>(values[axis]); };
    const Value at = iota(builder, geometry.output[axis], 5 - axis) * number(window.stride) +
                     iota(builder, window.size[axis], 2 - axis) * number(window.dilation) -
                     number(window.pad);
    position = position + at * number(pitches);
    outside = outside | (at < 0) | (at > number(geometry.input) - 1);
  }
  return reshape(where(outside, like(position, -1), position),
                 joined(geometry.output_shape(), {1, window.taps()}));
}

/// The flat position in `x` of each window's first maximum.
Value max_positions(const Call& in, const Value& x, const Value& maxima, const Geometry& geometry) {
  const auto [depth, height, width] = geometry.input;
  const Index pixels = depth * height * width;
  const Value taps = tap_positions(in.builder(), geometry, {height * width, width, 1});
  const Value candidates =
      gather(reshape(to_volume(x), {x.size(0), pixels, x.size(1)}), squeeze(taps, {3}), 1);
  const Value values = move_axis(candidates, -1, -2);
  const Value hits = (equal(values, unsqueeze(maxima, -1)) | is_nan(values)) & (taps > -1);
  Value first = squeeze(reduce(Fn::min, where(hits, taps, like(taps, 0x1p30)), {5}), {5});
  if (in.flag("storage_order")) {
    const Value line = first / static_cast<double>(width);
    const Value plane = line / static_cast<double>(height);
    first = plane + (line - plane * static_cast<double>(height) +
                     (first - line * static_cast<double>(width)) * static_cast<double>(height)) *
                        static_cast<double>(depth);
  }
  const Value image = reshape(iota(in.builder(), x.size(0) * x.size(1)), {x.size(0), 1, 1, 1, x.size(1)});
  return cast(first, DataType::int64) + cast(image, DataType::int64) * static_cast<double>(pixels);
}

Outputs max_pool(const Call& in) {
  const Value& x = in[0];
  const Geometry geometry(in, x, in.required<Shape>("kernel_shape"));
  const Value maxima = pool(Fn::max, x, geometry);
  if (!in.wants(1)) return from_volume(maxima, x.rank());
  return {{from_volume(maxima, x.rank()), from_volume(max_positions(in, x, maxima, geometry), x.rank())}};
}

Outputs lp_pool(const Call& in) {
  const Value& x = in[0];
  const auto p = static_cast<double>(in.integer("p", 2));
  const Value sums =
      pool(Fn::add, power(abs(x), like(x, p)), Geometry(in, x, in.required<Shape>("kernel_shape")));
  return from_volume(power(sums, like(x, 1 / p)), x.rank());
}

Shape spatial_axes(const Value& x) {
  require_rank(x, 3, max_rank);
  return slice_of(all_axes(x.rank()), 2, x.rank());
}

constexpr OpRow rows[] = {
    {"Conv", 2, 3, convolution_attributes,
     [](const Call& in) -> Outputs { return with_bias(in, convolution(in, in[0], in[1])); }},
    {"ConvTranspose", 2, 3, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
     [](const Call& in) -> Outputs { return with_bias(in, transposed_convolution(in, in[0], in[1])); }},
    {"LpPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", lp_pool},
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
