#include "lower/common/convolution.hpp"

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/geometry.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

Value convolve(const Value& volume, const Value& filters, const Geometry& geometry, Index groups,
               Index zero_channels = 0);

/// With few channels, starting a tap costs more than its multiplications. So each line of a window, which
/// lies in one piece once the sides are padded, becomes the channels of a single tap.
Value convolve_by_lines(const Value& volume, Value filters, Geometry geometry) {
  Window& window = geometry.window;
  const Index before = window.pad[2];
  Index after = std::max<Index>(geometry.reach(2) - before - volume.size(3), 0);
  // A GPU loads and stores whole vectors, thanks to a wider border or a fourth channel of zeros.
  const Index channels = volume.size(4);
  if (channels == 1 && after > 0)
    after = round_up(before + volume.size(3) + after, 4) - before - volume.size(3);
  const Index spare = channels == 3 ? 1 : 0;
  filters = pad_axis(filters, 4, 0, spare, "constant", like(filters, 0));
  const Layout layout = Layout::row_major(
      joined(slice_of(volume.shape(), 0, 3), {before + volume.size(3) + after, channels + spare}));
  const Layout middle = layout.sliced(3, before, volume.size(3));
  const Value zero = like(volume, 0);
  const std::vector<Builder::Piece> pieces{{zero, layout.sliced(3, 0, before)},
                                           {volume, middle.sliced(4, 0, channels)},
                                           {zero, middle.sliced(4, channels, spare)},
                                           {zero, layout.sliced(3, layout.size(3) - after, after)}};
  const Value padded = layout.shape == volume.shape() ? row_major(volume)
                                                      : volume.builder->assemble(volume.type, layout, pieces);
  Layout lines = layout.sliced(3, 0, geometry.output[2], window.stride[2]);
  lines.shape[4] *= window.size[2];
  window.size[2] = window.stride[2] = 1;
  window.pad[2] = 0;
  geometry.input[2] = geometry.output[2];
  return convolve(padded.with(lines),
                  reshape(filters, joined(slice_of(filters.shape(), 0, 3), {1, lines.size(4)})), geometry, 1,
                  lines.size(4) / layout.size(4) * spare);
}

/// [N, D, H, W, C] * [O, KD, KH, KW, C / groups] -> [N, OD, OH, OW, O]
Value convolve(const Value& volume, const Value& filters, const Geometry& geometry, Index groups,
               Index zero_channels) {
  Builder& builder = *volume.builder;
  const Window& window = geometry.window;
  const Index outputs = filters.size(0);
  const Index group_channels = filters.size(-1);
  const Layout layout = geometry.output_layout(volume.size(0), outputs);

  if (groups == 1 && window.taps() == 1 && geometry.output == geometry.input &&
      window.stride == Window{}.stride && window.pad == Window{}.pad) {
    return matmul_sums(volume, permute(reshape(filters, {outputs, group_channels}), {1, 0}));
  }
  if (group_channels == 1 && outputs == groups) {
    const Value taps = move_axis(filters.with(filters.layout.axes(0, -1)), 0, -1);
    return builder.emit(Depthwise{window}, {volume, taps}, sum_type(volume.type), layout);
  }
  if (groups == 1 && group_channels <= 4 && window.size[2] > 1 && window.dilation[2] == 1 &&
      volume.count() > 0) {
    return convolve_by_lines(volume, filters, geometry);
  }
  const Value grouped = volume.with(volume.layout.split(-1, group_channels).moved(-2, 0));
  const Value weights = filters.with(filters.layout.split(0, outputs / groups).moved(1, -1));
  const Layout grouped_layout = layout.split(-1, outputs / groups).moved(-2, 0);
  return builder.emit(Conv{window, zero_channels}, {grouped, weights}, sum_type(volume.type), grouped_layout)
      .with(layout);
}

void take_size_from(const Shape& weights, WindowRule& rule) {
  const Shape size = slice_of(weights, 2, std::ssize(weights));
  if (!rule.size.empty() && rule.size != size) {
    fail<ModelError>("'kernel_shape' is {}, but the weights have a kernel of {}", describe(rule.size),
                     describe(size));
  }
  rule.size = size;
}

/// Replaces an axis of taps by [tap, phase]. Each phase of the output is an ordinary convolution of the input
/// with every `stride`th tap, in reverse.
Value split_into_phases(Value weights, Index axis, Index stride, Index dilation) {
  const Value zero = like(weights, 0);
  const Index reach = (weights.size(axis) - 1) * dilation + 1;
  Shape spread = weights.shape();
  spread[axis] *= dilation;
  weights =
      reshape(pad_axis(unsqueeze(weights, axis + 1), axis + 1, 0, dilation - 1, "constant", zero), spread);
  weights = pad_axis(weights, axis, 0, round_up(reach, stride) - spread[axis], "constant", zero);
  const Index taps = ceil_div(reach, stride);
  return slice(weights.with(weights.layout.split(axis, stride)), axis, taps - 1, taps, -1);
}

/// Cuts a transposed convolution's full result down to the size that its attributes ask for.
Value cropped(const WindowRule& rule, Value y, const Value& x, const Shape& size, const Shape& strides,
              const Shape& dilations) {
  const std::size_t axes = size.size();
  const Shape pads = checked_list("pads", rule.pads, 2 * axes, 0);
  const Shape extra = checked_list("output_padding", rule.output_padding, axes, 0);
  const std::string_view padding = rule.padding;
  const Shape& stated = rule.output_shape;
  if (!stated.empty() && stated.size() != axes && stated.size() != axes + 2) {
    fail<ModelError>("expected {} sizes in 'output_shape', one for each spatial axis, found {}", axes,
                     describe(stated));
  }
  for (std::size_t i = 0; i < axes; ++i) {
    const Index axis = 2 + static_cast<Index>(i);
    const Index full = (x.size(axis) - 1) * strides[i] + (size[i] - 1) * dilations[i] + 1 + extra[i];
    Index before = padding == "NOTSET" ? pads[i] : 0;
    Index length = full - before - (padding == "NOTSET" ? pads[axes + i] : 0);
    if (!stated.empty() || padding.starts_with("SAME")) {
      length = stated.empty() ? x.size(axis) * strides[i] : stated[stated.size() - axes + i];
      const Index total = std::max<Index>(full - length, 0);
      before = padding == "SAME_UPPER" ? total / 2 : total - total / 2;
    }
    if (length < 0)
      fail<ModelError>("the pads {} crop more than the whole output, whose size on axis {} is {}",
                       describe(pads), axis, full);
    y = pad_axis(y, axis, -before, before + length - y.size(axis), "constant", like(y, 0));
  }
  return y;
}

}  // namespace

Geometry convolution_geometry(WindowRule& rule, const Shape& image, const Shape& weights) {
  if (image.size() < 3 || image.size() > 5)
    fail<ModelError>(
        "expected an image of 3 to 5 axes (batch, channels and 1 to 3 spatial axes), found the shape {}",
        describe(image));
  if (weights.size() != image.size())
    fail<ModelError>("expected weights of {} axes, like the image, found the shape {}", image.size(),
                     describe(weights));
  if (rule.groups < 1 || element_count(weights) == 0 || weights[0] % rule.groups != 0 ||
      weights[1] * rule.groups != image[1]) {
    fail<ModelError>("expected weights for {} channels in {} groups, found the shape {}", image[1],
                     rule.groups, describe(weights));
  }
  take_size_from(weights, rule);
  return {rule, image};
}

Value convolution(WindowRule rule, const Value& x, const Value& weights) {
  require_same_type(x, weights);
  const Geometry geometry = convolution_geometry(rule, x.shape(), weights.shape());
  return from_volume(convolve(to_volume(x), to_volume(weights), geometry, rule.groups), x.rank());
}

Value transposed_convolution(WindowRule rule, const Value& x, const Value& weights) {
  require_rank(x, 3, 5);
  require_rank(weights, x.rank(), x.rank());
  require_same_type(x, weights);
  const Index groups = rule.groups;
  if (groups < 1 || weights.count() == 0 || weights.size(0) != x.size(1) || x.size(1) % groups != 0) {
    fail<ModelError>("expected weights for {} channels in {} groups, found the shape {}", x.size(1), groups,
                     describe(weights.shape()));
  }
  take_size_from(weights.shape(), rule);
  const Shape& size = rule.size;
  const Shape strides = checked_list("strides", rule.strides, size.size(), 1);
  const Shape dilations = checked_list("dilations", rule.dilations, size.size(), 1);
  const Shape phases = joined(Shape(3 - size.size(), 1), strides);
  const Shape spacing = joined(Shape(3 - size.size(), 1), dilations);

  const Value volume = to_volume(x);
  Value taps = to_volume(weights);
  Geometry geometry;
  for (Index axis = 2; axis >= 0; --axis) {
    taps = split_into_phases(taps, 1 + axis, phases[axis], spacing[axis]);
    geometry.window.size[axis] = taps.size(1 + axis);
    geometry.window.pad[axis] = taps.size(1 + axis) - 1;
    geometry.input[axis] = volume.size(1 + axis);
    geometry.output[axis] = geometry.input[axis] + geometry.window.pad[axis];
  }
  // From [groups, C, (tap, phase) x 3, O] to [(groups, phases, O), taps, C].
  const Index group_channels = x.size(1) / groups;
  const Index outputs = weights.size(1);
  taps = permute(taps.with(taps.layout.split(0, group_channels)), {0, 3, 5, 7, 8, 2, 4, 6, 1});
  const Value filters = reshape(taps, joined({taps.layout.axes(0, 5).count()}, slice_of(taps.shape(), 5, 9)));
  const Value phased = convolve(volume, filters, geometry, groups);

  const Shape pixels = slice_of(phased.shape(), 0, 4);
  const Value interleaved =
      permute(reshape(phased, joined(joined(pixels, {groups}), joined(phases, {outputs}))),
              {0, 1, 5, 2, 6, 3, 7, 4, 8});
  const Value full = reshape(interleaved, {pixels[0], pixels[1] * phases[0], pixels[2] * phases[1],
                                           pixels[3] * phases[2], groups * outputs});
  return cropped(rule, from_volume(full, x.rank()), x, size, strides, dilations);
}

}  // namespace anygpu::detail
