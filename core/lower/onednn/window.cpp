// oneDNN's convolutions, pools and interpolation, and their gradients.
#include <algorithm>

#include "lower/common/convolution.hpp"
#include "lower/common/pooling.hpp"
#include "lower/common/resampling.hpp"
#include "lower/onednn/gradients.hpp"
#include "lower/onednn/operands.hpp"

namespace anygpu::detail {
namespace onednn {
namespace {

WindowRule rule_of(const Call& in) {
  const std::string_view padding = in.choice("auto_pad", {"None", "VALID", "SAME_UPPER", "SAME_LOWER"});
  const Shape& before = in.required<Shape>("pads_begin");
  const Shape& after = in.required<Shape>("pads_end");
  if (before.size() != after.size())
    fail<ModelError>("'pads_begin' and 'pads_end' must be equally long, but they are {} and {}",
                     describe(before), describe(after));
  // oneDNN writes its default, twelve zeros.
  Shape extra = in.node().get("output_padding", Shape{});
  while (extra.size() > before.size() && extra.back() == 0) extra.pop_back();
  const bool is_pool = in.node().kind.find("Pool") != std::string::npos;
  return {is_pool ? in.required<Shape>("kernel") : Shape{},
          in.required<Shape>("strides"),
          is_pool ? in.node().get("dilations", Shape{}) : in.required<Shape>("dilations"),
          padding == "None" ? joined(before, after) : Shape{},
          padding == "None" ? "NOTSET" : padding,
          in.choice("rounding_type", {"floor", "ceil"}) == "ceil" && padding == "None" ? WindowRule::up
                                                                                       : WindowRule::down,
          in.integer("groups", 1),
          extra,
          {},
          in.node().kind.ends_with("Pool")};
}

/// A transposed convolution's SAME depends on its window alone.
WindowRule transposed_rule(const Call& in, const Shape& weights) {
  WindowRule rule = rule_of(in);
  const std::size_t axes = weights.size() - 2;
  if (!rule.padding.starts_with("SAME")) return rule;
  const Shape strides = checked_list("strides", rule.strides, axes, 1);
  const Shape dilations = checked_list("dilations", rule.dilations, axes, 1);
  rule.pads.resize(2 * axes);
  for (std::size_t i = 0; i < axes; ++i) {
    const Index total = std::max<Index>((weights[2 + i] - 1) * dilations[i] + 1 - strides[i], 0);
    rule.pads[i] = rule.padding == "SAME_UPPER" ? total / 2 : total - total / 2;
    rule.pads[axes + i] = total - rule.pads[i];
  }
  rule.padding = "NOTSET";
  return rule;
}

/// The order of the node's weights' axes that gives ONNX's.
Shape weight_order(const Call& in, Index rank) {
  if (rank < 3 || rank > 5) fail<ModelError>("expected weights of 3 to 5 axes, found {} axes", rank);
  const std::string_view format = in.node().kind.starts_with("onednn.ConvTranspose")
                                      ? in.choice("weights_format", {"XOI", "IOX"})
                                      : in.choice("weights_format", {"XIO", "OIX"});
  return format.starts_with('X') ? joined({rank - 1, rank - 2}, all_axes(rank - 2)) : all_axes(rank);
}

Value weights_of(const Call& in) {
  constexpr Input weights_input{1, "weights"};
  return permute(real(in, weights_input), weight_order(in, in[weights_input].rank()));
}

/// From an input, else the attribute of the same name, else what the node declares of its result.
Shape stated_shape(const Call& in, Input input) {
  Shape shape = in.list(input, input.name).value_or(Shape{});
  const std::vector<std::optional<Shape>>& declared = in.node().result_shapes;
  if (std::ranges::count(shape, 0) == std::ssize(shape))
    shape = declared.empty() ? Shape{} : declared[0].value_or(Shape{});
  if (std::ssize(shape) != in[0].rank() || shape.empty() || std::ranges::min(shape) < 0) {
    fail<ModelError>("expected {} sizes of 0 or more for '{}', found {}", in[0].rank(), input.name,
                     describe(shape));
  }
  return shape;
}

Shape stated_image(const Call& in, Input input) {
  return Layout::row_major(stated_shape(in, input)).moved(channel_axis(in, in[0]), 1).shape;
}

Value with_bias(const Call& in, const Value& y) {
  constexpr Input bias_input{2, "bias"};
  return in_format(in, in.has(bias_input) ? y + per_channel(real(in, bias_input), y) : y);
}

Outputs conv_transpose(const Call& in) {
  const Value weights = weights_of(in);
  return with_bias(in, transposed_convolution(transposed_rule(in, weights.shape()), image(in, 0), weights));
}

Outputs conv_backward_data(const Call& in) {
  constexpr Input dy_input{0, "diff_dst"};
  constexpr Input shape_input{2, "dst_shape"};
  return in_format(
      in, data_gradient(rule_of(in), image(in, dy_input), weights_of(in), stated_image(in, shape_input)));
}

Outputs conv_transpose_backward_data(const Call& in) {
  const Value weights = weights_of(in);
  return in_format(in, convolution(transposed_rule(in, weights.shape()), image(in, 0), weights));
}

template <bool transposed>
Outputs backward_weights(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input dy_input{1, "diff_dst"};
  constexpr Input shape_input{2, "weights_shape"};
  const Shape order = weight_order(in, in[x_input].rank());
  const Shape shape = Layout::row_major(stated_shape(in, shape_input)).permuted(order).shape;
  const Value gradient =
      transposed ? weight_gradient(transposed_rule(in, shape), image(in, dy_input), image(in, x_input), shape)
                 : weight_gradient(rule_of(in), image(in, x_input), image(in, dy_input), shape);
  return permute(gradient, inverse_order(order));
}

Value divisors(const Call& in, const Geometry& geometry) {
  return cast(at_least(window_sizes(in.builder(), geometry, in.required<Index>("exclude_pad") == 0), 1),
              real(in, 0).type);
}

Value finished(const Call& in, const Value& volume) {
  return in_format(in, from_volume(volume, in[0].rank()));
}

Outputs avg_pool(const Call& in) {
  const Geometry geometry(rule_of(in), image(in, 0).shape());
  return finished(in, pool(Fn::add, image(in, 0), geometry) / divisors(in, geometry));
}

Outputs max_pool(const Call& in) {
  const Value x = image(in, 0);
  const Geometry geometry(rule_of(in), x.shape());
  const Value maxima = pool(Fn::max, x, geometry);
  const Value sizes = window_sizes(in.builder(), geometry, false);
  if (std::ranges::count(in.builder().elements<float>(sizes), 0) == 0) return finished(in, maxima);
  // A window of nothing but padding gives the lowest finite value.
  const DataType type = in[0].type;
  const double lowest = type == DataType::float16    ? -65504
                        : type == DataType::bfloat16 ? -0x1.fep127
                                                     : std::numeric_limits<float>::lowest();
  return finished(in, where(sizes > 0, maxima, like(x, lowest)));
}

/// The gradient does not say how its pool rounded, but its shape does.
Geometry backward_geometry(const Call& in, const Shape& x, const Value& dy) {
  WindowRule rule = rule_of(in);
  if (element_count(Geometry(rule, x).output_shape()) * x[0] * x[1] < dy.count() && rule.padding == "NOTSET")
    rule.rounding = WindowRule::up;
  const Geometry geometry(rule, x);
  check_gradient(geometry, dy, x[0], x[1], std::ssize(x));
  return geometry;
}

Outputs avg_pool_backward(const Call& in) {
  constexpr Input dy_input{0, "diff_dst"};
  constexpr Input shape_input{1, "src_shape"};
  const Geometry geometry = backward_geometry(in, stated_image(in, shape_input), image(in, dy_input));
  return finished(in, sum_pool_gradient(to_volume(image(in, dy_input)) / divisors(in, geometry), geometry));
}

Outputs max_pool_backward(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input dy_input{1, "diff_dst"};
  const Value x = image(in, x_input);
  return finished(in, max_pool_gradient(x, to_volume(image(in, dy_input)),
                                        backward_geometry(in, x.shape(), image(in, dy_input))));
}

ResizeTaps taps_between(const Call& in, Index input, Index output) {
  in.required<std::string>("mode");
  if (input < 1 || output < 1 || output > 1 << 26)
    fail<ModelError>(
        "cannot interpolate an axis from {} to {}: both sizes must be at least 1, and the new one at most "
        "2^26",
        input, output);
  const bool nearest = in.choice("mode", {"nearest", "linear", "bilinear", "trilinear"}) == "nearest";
  const auto size = static_cast<double>(output);
  return resize_taps(
      {nearest ? "nearest" : "linear",
       in.choice("coordinate_transformation_mode", {"half_pixel", "align_corners"}), "round_prefer_ceil"},
      {input, output, size / static_cast<double>(input), size});
}

Outputs interpolate(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input sizes_input{1, "sizes"};
  Value x = image(in, x_input);
  Shape sizes = in.list(sizes_input, "sizes").value_or(Shape{});
  const auto scales = in.node().get<std::vector<float>>("scales", {});
  if (sizes.empty() && std::ssize(scales) == x.rank() - 2) {
    for (const float scale : scales)
      sizes.push_back(saturating_cast<Index>(scale * static_cast<float>(x.size(2 + std::ssize(sizes)))));
  }
  if (std::ssize(sizes) != x.rank() - 2)
    fail<ModelError>(
        "expected {} 'sizes' or 'scales', one for each spatial axis, found {} sizes and {} scales",
        x.rank() - 2, sizes.size(), scales.size());
  for (Index axis = 2; axis < x.rank(); ++axis)
    x = resample_axis(x, axis, taps_between(in, x.size(axis), sizes[axis - 2]));
  return in_format(in, x);
}

Outputs interpolate_backward(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input dy_input{1, "diff_dst"};
  const Shape x = image(in, x_input).shape();
  Value gradient = image(in, dy_input);
  if (gradient.rank() != std::ssize(x) || slice_of(gradient.shape(), 0, 2) != slice_of(x, 0, 2)) {
    fail<ModelError>("expected a gradient with the batch and the channels of {}, found {}",
                     describe(in[x_input].shape()), describe(in[dy_input].shape()));
  }
  for (Index axis = 2; axis < gradient.rank(); ++axis) {
    gradient = resample_axis(gradient, axis,
                             transposed(taps_between(in, x[axis], gradient.size(axis)), x[axis]), true);
  }
  return in_format(in, gradient);
}

#define WINDOW "auto_pad data_format pads_begin pads_end strides "
#define CONVOLUTION WINDOW "dilations groups weights_format "

constexpr OpRow window_rows[] = {
    {"onednn.Convolution", 2, 3, CONVOLUTION,
     [](const Call& in) -> Outputs {
       return with_bias(in, convolution(rule_of(in), image(in, 0), weights_of(in)));
     }},
    {"onednn.ConvolutionBackwardData", 2, 3, CONVOLUTION "dst_shape output_padding", conv_backward_data},
    {"onednn.ConvolutionBackwardWeights", 2, 3, CONVOLUTION "weights_shape", backward_weights<false>},
    {"onednn.ConvTranspose", 2, 3, CONVOLUTION "output_padding", conv_transpose},
    {"onednn.ConvTransposeBackwardData", 2, 2, CONVOLUTION, conv_transpose_backward_data},
    {"onednn.ConvTransposeBackwardWeights", 2, 3, CONVOLUTION "weights_shape", backward_weights<true>},
    {"onednn.AvgPool", 1, 1, WINDOW "exclude_pad kernel rounding_type", avg_pool},
    {"onednn.AvgPoolBackward", 1, 2, WINDOW "exclude_pad kernel src_shape", avg_pool_backward},
    {"onednn.MaxPool", 1, 1, WINDOW "dilations kernel rounding_type", max_pool},
    {"onednn.MaxPoolBackward", 2, 2, WINDOW "dilations kernel", max_pool_backward},
    {"onednn.Interpolate", 1, 2, "coordinate_transformation_mode data_format mode scales sizes", interpolate},
    {"onednn.InterpolateBackward", 2, 3, "coordinate_transformation_mode data_format mode scales sizes",
     interpolate_backward},
};

}  // namespace
}  // namespace onednn

std::span<const OpRow> onednn_window_ops() { return onednn::window_rows; }

}  // namespace anygpu::detail
