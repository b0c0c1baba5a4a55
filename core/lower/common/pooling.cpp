#include "lower/common/pooling.hpp"

#include <algorithm>

#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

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

}  // namespace anygpu::detail
