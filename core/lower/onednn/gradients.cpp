#include "lower/onednn/gradients.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pooling.hpp"
#include "lower/common/resampling.hpp"

namespace anygpu::detail::onednn {
namespace {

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

void check_gradient(const Geometry& geometry, const Value& gradient, Index batch, Index channels,
                    Index rank) {
  const Shape expected = joined({batch, channels}, slice_of(geometry.output_shape(), 5 - rank, 3));
  if (gradient.shape() == expected) return;
  fail<ModelError>(
      "the gradient has the shape {}, but the forward op's result has {} (both with channels second)",
      describe(gradient.shape()), describe(expected));
}

Value data_gradient(WindowRule rule, const Value& gradient, const Value& weights, const Shape& image) {
  const Geometry geometry = convolution_geometry(rule, image, weights.shape());
  check_gradient(geometry, gradient, image[0], weights.size(0), std::ssize(image));
  const std::size_t axes = image.size() - 2;
  rule.padding = "NOTSET";
  rule.pads.resize(2 * axes);
  rule.output_padding.resize(axes);
  for (std::size_t i = 0; i < axes; ++i) {
    const std::size_t axis = 3 - axes + i;
    const Window& window = geometry.window;
    const Index spare = geometry.reach(axis) - window.pad[axis] - geometry.input[axis];
    rule.pads[i] = window.pad[axis];
    rule.pads[axes + i] = std::max<Index>(spare, 0);
    rule.output_padding[i] = std::max<Index>(-spare, 0);
  }
  return transposed_convolution(rule, gradient, weights);
}

Value weight_gradient(WindowRule rule, const Value& image, const Value& gradient, const Shape& weights) {
  require_same_type(image, gradient);
  const Geometry geometry = convolution_geometry(rule, image.shape(), weights);
  check_gradient(geometry, gradient, image.size(0), weights[0], image.rank());
  const Window& window = geometry.window;
  Value padded = to_volume(image);
  for (Index axis = 0; axis < 3; ++axis) {
    const Index after = std::max<Index>(geometry.reach(axis) - window.pad[axis] - geometry.input[axis], 0);
    padded = pad_axis(padded, 1 + axis, window.pad[axis], after, "constant", like(image, 0));
  }

  // Every window as a row, [groups, (N, output pixel), (tap, C)], for one matmul over all the pixels.
  const Layout& volume = padded.layout;
  const Index group_channels = weights[1];
  Layout windows{
      {rule.groups, volume.size(0)}, {volume.stride(4) * group_channels, volume.stride(0)}, volume.offset};
  for (const auto& [sizes, strides] :
       {std::pair(geometry.output, window.stride), std::pair(window.size, window.dilation)}) {
    for (Index axis = 0; axis < 3; ++axis) {
      windows.shape.push_back(sizes[axis]);
      windows.strides.push_back(volume.stride(1 + axis) * strides[axis]);
    }
  }
  windows.shape.push_back(group_channels);
  windows.strides.push_back(volume.stride(4));
  const Index pixels = gradient.count() / weights[0];
  const Value rows = reshape(padded.with(windows), {rule.groups, pixels, window.taps() * group_channels});
  const Value sums =
      matmul(reshape(move_axis(gradient, 1, 0), {rule.groups, weights[0] / rule.groups, pixels}), rows);
  return move_axis(reshape(sums, joined(joined({weights[0]}, rule.size), {group_channels})), -1, 1);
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

}  // namespace anygpu::detail::onednn
