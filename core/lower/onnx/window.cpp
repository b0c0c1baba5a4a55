// Convolutions and pools. Their results are channels-last, and elementwise ops keep that order.
#include "lower/onnx/window.hpp"

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/geometry.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pooling.hpp"
#include "lower/common/resampling.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

Value with_bias(const Call& in, const Value& y) {
  constexpr Input bias_input{2, "B"};
  return in.has(bias_input) ? y + per_channel(in[bias_input], y) : y;
}

Outputs average_pool(const Call& in) {
  require_float(in[0]);
  const Geometry geometry(window_rule(in), in[0].shape());
  const Value divisor = window_sizes(in.builder(), geometry, in.flag("count_include_pad"));
  return from_volume(pool(Fn::add, in[0], geometry) / cast(divisor, in[0].type), in[0].rank());
}

/// The flat position in `x` of each window's first maximum.
Value max_positions(const Call& in, const Value& x, const Value& maxima, const Geometry& geometry) {
  const auto [depth, height, width] = geometry.input;
  const Index pixels = depth * height * width;
  Value first = first_maxima(x, maxima, geometry);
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
  constexpr std::size_t indices_output = 1;
  const Value& x = in[0];
  const Geometry geometry(window_rule(in), x.shape());
  const Value maxima = pool(Fn::max, x, geometry);
  if (!in.wants(indices_output)) return from_volume(maxima, x.rank());
  return {{from_volume(maxima, x.rank()), from_volume(max_positions(in, x, maxima, geometry), x.rank())}};
}

Outputs lp_pool(const Call& in) {
  const Value& x = in[0];
  const auto p = static_cast<double>(in.integer("p", 2));
  const Value sums = pool(Fn::add, power(abs(x), like(x, p)), Geometry(window_rule(in), x.shape()));
  return from_volume(power(sums, like(x, 1 / p)), x.rank());
}

Shape spatial_axes(const Value& x) {
  require_rank(x, 3, max_rank);
  return slice_of(all_axes(x.rank()), 2, x.rank());
}

Outputs global_lp_pool(const Call& in) {
  const Value& x = in[0];
  const auto p = static_cast<double>(in.integer("p", 2));
  return power(reduce(Fn::add, power(abs(x), like(x, p)), spatial_axes(x)), like(x, 1 / p));
}

/// Each pixel sums what the windows that cover it hold for it, along one axis after another.
Outputs col2im(const Call& in) {
  const Value& x = in[0];
  require_rank(x, 3, 3);
  const Shape image = in.integers({1, "image_shape"});
  WindowRule rule = window_rule(in);
  rule.size = in.integers({2, "block_shape"});
  if (image.empty() || image.size() > 3)
    fail<UnsupportedError>("images of 1 to 3 spatial axes are supported, but 'image_shape' is {}",
                           describe(image));
  checked_list("sizes in 'image_shape'", image, image.size(), 1);
  const Geometry geometry(rule, joined({1, 1}, image));
  const Window& window = geometry.window;
  const auto [depth, height, width] = geometry.output;
  const Index channels = x.size(1) / window.taps();
  if (x.size(1) % window.taps() != 0 || x.size(2) != depth * height * width) {
    fail<ModelError>("expected [batch, a multiple of {}, {}] for these windows, found {}", window.taps(),
                     depth * height * width, describe(x.shape()));
  }
  const Value blocks = reshape(
      x, {x.size(0) * channels, window.size[0], window.size[1], window.size[2], depth, height, width});
  Value y =
      reshape(permute(blocks, {0, 1, 4, 2, 5, 3, 6}),
              {blocks.size(0), window.size[0] * depth, window.size[1] * height, window.size[2] * width});
  for (std::size_t axis = 3 - image.size(); axis < 3; ++axis) {
    ResizeTaps taps{window.size[axis]};
    if (geometry.input[axis] * taps.count > 1 << 26)
      fail<UnsupportedError>("an axis of {} pixels is too long for blocks of {}", geometry.input[axis],
                             taps.count);
    for (Index i = 0; i < geometry.input[axis] * taps.count; ++i) {
      const Index tap = i % taps.count;
      const Index start = i / taps.count + window.pad[axis] - tap * window.dilation[axis];
      const Index block = start / window.stride[axis];
      taps.weights.push_back(start >= 0 && start % window.stride[axis] == 0 && block < geometry.output[axis]);
      taps.positions.push_back(static_cast<std::int32_t>(tap * geometry.output[axis] + block));
    }
    y = resample_axis(y, 1 + static_cast<Index>(axis), taps, true);
  }
  return reshape(y, joined({x.size(0), channels}, image));
}

Outputs causal_conv_with_state(const Call& in) {
  constexpr Input past_input{3, "past_state"};
  const Value& x = in[0];
  require_rank(x, 3, 3);
  require_rank(in[1], 3, 3);
  const Shape dilations = checked_list("dilations", {in.integer("dilation", 1)}, 1, 1);
  const Shape history{x.size(0), x.size(1), (in[1].size(2) - 1) * dilations[0]};
  const Value all = concat({broadcast_to(in.has(past_input) ? in[past_input] : like(x, 0), history), x}, 2);
  const Value y = x.count() == 0
                      ? x
                      : with_bias(in, convolution({.dilations = dilations, .groups = x.size(1)}, all, in[1]));
  return {{in.choice("activation", {"none", "silu", "swish"}) == "none" ? y : y * sigmoid(y),
           slice(all, 2, x.size(2), history[2])}};
}

constexpr OpRow window_rows[] = {
    {"Col2Im", 3, 3, "dilations pads strides", col2im},
    {"CausalConvWithState", 2, 4, "activation dilation", causal_conv_with_state},
    {"Conv", 2, 3, convolution_attributes,
     [](const Call& in) -> Outputs { return with_bias(in, convolution(window_rule(in), in[0], in[1])); }},
    {"ConvTranspose", 2, 3, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
     [](const Call& in) -> Outputs {
       return with_bias(in, transposed_convolution(window_rule(in), in[0], in[1]));
     }},
    {"LpPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", lp_pool},
    {"MaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", max_pool},
    {"AveragePool", 1, 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
     average_pool},
    {"GlobalAveragePool", 1, 1, "",
     [](const Call& in) -> Outputs { return mean(in[0], spatial_axes(in[0])); }},
    {"GlobalLpPool", 1, 1, "p", global_lp_pool},
    {"GlobalMaxPool", 1, 1, "",
     [](const Call& in) -> Outputs { return reduce(Fn::max, in[0], spatial_axes(in[0])); }},
};

}  // namespace

WindowRule window_rule(const Call& in) {
  const auto list = [&](std::string_view name) { return in.node().get(name, Shape{}); };
  return {list("kernel_shape"),
          list("strides"),
          list("dilations"),
          list("pads"),
          in.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}),
          in.flag("ceil_mode") ? WindowRule::up_unless_in_padding : WindowRule::down,
          in.integer("group", 1),
          list("output_padding"),
          list("output_shape")};
}

std::span<const OpRow> window_ops() { return window_rows; }

}  // namespace anygpu::detail
