#include "lower/common/pooling.hpp"

#include <algorithm>

#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/resampling.hpp"

namespace anygpu::detail {
namespace {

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

/// For each pixel along an axis, the windows that hold it.
ResizeTaps windows_over(const Geometry& geometry, Index axis) {
  const Window& window = geometry.window;
  ResizeTaps taps{window.size[axis]};
  for (Index at = 0; at < geometry.output[axis] * taps.count; ++at) {
    const Index pixel =
        at / taps.count * window.stride[axis] - window.pad[axis] + at % taps.count * window.dilation[axis];
    const bool inside = pixel >= 0 && pixel < geometry.input[axis];
    taps.positions.push_back(static_cast<std::int32_t>(inside ? pixel : 0));
    taps.weights.push_back(inside ? 1 : 0);
  }
  return transposed(taps, geometry.input[axis]);
}

bool is_idle(const Geometry& geometry, Index axis) {
  return geometry.input[axis] == 1 && geometry.output[axis] == 1 && geometry.window.pad[axis] == 0;
}

}  // namespace

Value pool(Fn combine, const Value& x, const Geometry& geometry) {
  const Value volume = to_volume(x);
  const Layout layout = geometry.output_layout(x.size(0), x.size(1));
  return x.builder->emit(Pool{combine, geometry.window}, {volume}, x.type, layout);
}

Value window_sizes(Builder& builder, const Geometry& geometry, bool count_padding) {
  Value sizes = builder.scalar(1, DataType::float32);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::vector<float> counts = tap_counts(geometry, axis, count_padding);
    if (std::ranges::adjacent_find(counts, std::not_equal_to()) == counts.end()) counts.resize(1);
    sizes = sizes * builder.constant(make_constant(joined({std::ssize(counts)}, Shape(3 - axis, 1)), counts));
  }
  return sizes;
}

Value first_maxima(const Value& x, const Value& maxima, const Geometry& geometry) {
  const auto [depth, height, width] = geometry.input;
  const Value taps = tap_positions(*x.builder, geometry, {height * width, width, 1});
  const Value candidates =
      gather(reshape(to_volume(x), {x.size(0), depth * height * width, x.size(1)}), squeeze(taps, {3}), 1);
  const Value values = move_axis(candidates, -1, -2);
  const Value hits = (equal(values, unsqueeze(maxima, -1)) | is_nan(values)) & (taps > -1);
  return squeeze(reduce(Fn::min, where(hits, taps, like(taps, 0x1p30)), {5}), {5});
}

Value sum_pool_gradient(const Value& gradient, const Geometry& geometry) {
  Value spread = gradient;
  for (Index axis = 0; axis < 3; ++axis) {
    if (!is_idle(geometry, axis))
      spread = resample_axis(spread, 1 + axis, windows_over(geometry, axis), true);
  }
  return spread;
}

Value max_pool_gradient(const Value& x, const Value& gradient, const Geometry& geometry) {
  Builder& builder = *x.builder;
  // [pixel along each axis, window along each axis]: which window, and whether there is one.
  Value window = builder.scalar(0, DataType::int32);
  Value exists = builder.scalar(1, DataType::boolean);
  for (Index axis = 0; axis < 3; ++axis) {
    const ResizeTaps taps = windows_over(geometry, axis);
    Shape shape(6, 1);
    shape[axis] = geometry.input[axis];
    shape[3 + axis] = taps.count;
    window = window * static_cast<double>(geometry.output[axis]) +
             builder.constant(make_constant(shape, taps.positions));
    exists = exists & (builder.constant(make_constant(shape, taps.weights)) > 0);
  }
  const Shape table{window.layout.axes(0, 3).count(), window.layout.axes(3, 6).count()};
  const auto by_pixel = [&](const Value& volume) {
    return gather(reshape(volume, {x.size(0), element_count(geometry.output_shape()), x.size(1)}),
                  reshape(window, table), 1);
  };
  const Value own = where(reshape(exists, joined(table, {1})), iota(builder, table[0], 2), like(window, -1));
  const Value winners = by_pixel(first_maxima(x, pool(Fn::max, x, geometry), geometry));
  return reshape(reduce(Fn::add, where(equal(winners, own), by_pixel(gradient), like(gradient, 0)), {2}),
                 to_volume(x).shape());
}

}  // namespace anygpu::detail
