// The linear layers: convolutions and matmuls of floats, of quantised tensors, and of floats with quantised
// weights.
#include <algorithm>
#include <functional>

#include "lower/armnn/fixed_point.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/armnn/operands.hpp"
#include "lower/armnn/window.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

constexpr Input x_input{0, "input"};
constexpr Input weights_input{1, "weights"};
constexpr Input bias_input{2, "bias"};

/// What the linear layers differ in. Their results are channels-last.
struct LinearLayer {
  Value x;
  std::function<Value(const Value& x, const Value& weights)> multiply;
  Shape channel_axes;  ///< Of the weights: those that count the output channels, the outer one first.
  bool meets_padding = true;
  Shape dynamic_axes;  ///< Of x: those that share a scale when it is quantised on the fly.
  bool asymmetric = true;
  /// How LiteRT applies input scale * weight scale / output scale to the sums, which differs from op to op.
  enum Ratio : std::uint8_t {
    in_doubles,    ///< As a fixed-point multiplier, worked out in doubles.
    from_float32,  ///< The same, but the first two scales are multiplied in float32.
    as_doubles,    ///< With the result that multiplying each sum in doubles gives.
  };
  Ratio ratio = in_doubles;
};

/// One scale, or one for each output channel.
std::vector<double> weight_scales(const Call& in, const LinearLayer& linear) {
  const Quantization weights = in.encoding(weights_input).quantization;
  std::vector<double> scales(weights.scales.begin(), weights.scales.end());
  if (scales.size() == 1) return scales;
  if (std::ranges::count(linear.channel_axes, weights.axis) == 0) {
    fail<UnsupportedError>(
        "weights with scales along axis {} are not supported; quantise them per tensor or along their "
        "output channels",
        weights.axis);
  }
  Shape shape(in[weights_input].rank(), 1);
  shape[weights.axis] = std::ssize(scales);
  const Value line = reshape(numbers(in.builder(), scales, float32), shape);
  for (const Index axis : linear.channel_axes) shape[axis] = in[weights_input].size(axis);
  return in.builder().elements<double>(
      line.with(line.layout.broadcast_to(shape).permuted(linear.channel_axes)));
}

/// The sum of the weights of each output channel.
Value channel_sums(const Value& weights, const Shape& channel_axes) {
  Shape others = all_axes(weights.rank());
  std::erase_if(others, [&](Index axis) { return std::ranges::count(channel_axes, axis) > 0; });
  const Value sums = permute(reduce(Fn::add, weights, others), joined(channel_axes, others));
  return reshape(sums, {sums.count()});
}

Value bias_for(const Value& bias, const Value& sums) {
  if (bias.count() != sums.size(-1))
    fail<ModelError>("expected a bias of {} values, one for each output channel, found the shape {}",
                     sums.size(-1), describe(bias.shape()));
  return reshape(bias, {bias.count()});
}

/// Of an input that was quantised on the fly.
Value hybrid_sums(const Call& in, const LinearLayer& linear, const QuantizedValue& x) {
  const Value weights = product_operand(in[weights_input], in.encoding(weights_input));
  if (!x.zero_point || linear.meets_padding || weights.type != int16)
    return linear.multiply(retyped(centered(x), weights.type), weights);
  // Where every term is a real element, the zero point's share of a sum follows from the weights alone.
  return linear.multiply(centered_bytes(x.values, 0), weights) -
         cast(*x.zero_point, int32) * channel_sums(cast(weights, int32), linear.channel_axes);
}

Value of_floats(const Call& in, const LinearLayer& linear) {
  require_float(linear.x);
  Value y;
  if (in.flag("dynamic_range") && in.encoding(weights_input).is_quantized()) {
    const DynamicallyQuantized x = quantize_dynamically(linear.x, linear.dynamic_axes, linear.asymmetric);
    y = cast(hybrid_sums(in, linear, x.bytes), float32) *
        (x.scale * numbers(in.builder(), weight_scales(in, linear), float32));
  } else {
    require_float(real_input(in, weights_input));
    y = linear.multiply(linear.x, cast(real_input(in, weights_input), linear.x.type));
  }
  return activated(in, in.has(bias_input) ? y + bias_for(cast(real_input(in, bias_input), y.type), y) : y);
}

void check_bias(const Call& in, const std::vector<double>& scales) {
  const Encoding bias = in.encoding(bias_input);
  if (bias.type != int32 && (bias.type != int64 || in[x_input].type != int16)) {
    fail<ModelError>("a quantised layer's bias must be int32, or int64 if the input is int16, but it is {}",
                     name_of(bias.type));
  }
  const double expected = in.encoding(x_input).scale() * scales[0];
  if (scales.size() == 1 && bias.quantization.scales.size() == 1 &&
      std::abs(bias.scale() - expected) > 0.02 * in.result().scale()) {
    fail<ModelError>(
        "the bias has the scale {}, but it must be the input's scale times the weights', which is {}",
        bias.scale(), static_cast<float>(expected));
  }
}

Value of_quantized(const Call& in, const LinearLayer& linear) {
  const Encoding from = in.encoding(x_input);
  std::vector<double> ratios = weight_scales(in, linear);
  if (in.has(bias_input)) check_bias(in, ratios);
  const bool is_wide = in.has(bias_input) ? in[bias_input].type == int64 : from.type == int16;
  const bool are_bytes = size_of(from.type) == 1 && size_of(in[weights_input].type) == 1;
  const auto operand = [&](const Value& quantized, const Encoding& encoding) {
    return are_bytes ? product_operand(quantized, encoding)
                     : cast(to_centered(quantized, encoding), is_wide ? int64 : int32);
  };
  Value sums =
      linear.multiply(operand(linear.x, from), operand(in[weights_input], in.encoding(weights_input)));
  if (in.has(bias_input)) sums = sums + bias_for(in[bias_input], sums);

  for (double& ratio : ratios) {
    ratio *= from.scale();
    ratio =
        (linear.ratio == LinearLayer::from_float32 ? static_cast<float>(ratio) : ratio) / in.result().scale();
  }
  const bool exact = linear.ratio == LinearLayer::as_doubles && !in.node().single_rounding;
  return from_centered(exact ? rescale_as_doubles(sums, ratios) : rescale(in, sums, ratios), in.result(),
                       range_of(clamp_of(in), in.result()));
}

Value lower(const Call& in, const LinearLayer& linear) {
  return in.encoding(x_input).is_quantized() && are_quantized(in, 2) ? of_quantized(in, linear)
                                                                     : of_floats(in, linear);
}

/// `arranged` turns the weights into [O, I, H, W].
template <class Arrange>
LinearLayer convolution_layer(const Call& in, const WindowRule& rule,
                              Value (*convolve)(WindowRule, const Value&, const Value&), Arrange arranged) {
  require_rank(in[weights_input], 4, 4);
  const bool transposed = convolve == transposed_convolution;
  const Shape size = slice_of(arranged(in[weights_input]).shape(), 2, 4);
  return {.x = channels_last(in, in[x_input]),
          .multiply =
              [=](const Value& x, const Value& weights) {
                return move_axis(
                    convolve(rule, move_axis(x, -1, 1), move_axis(arranged(weights), 0, transposed ? 1 : 0)),
                    1, -1);
              },
          .channel_axes = {0},
          .meets_padding =
              transposed || rule.pads != Shape(4) || (rule.padding != "NOTSET" && size != Shape{1, 1}),
          .dynamic_axes = {1, 2, 3},
          .ratio = in[x_input].type == uint8 ? LinearLayer::from_float32 : LinearLayer::in_doubles};
}

auto inputs_second(const Call& in) {
  return [&in](const Value& weights) { return move_axis(channels_last(in, weights), -1, 1); };
}

Outputs convolution_2d(const Call& in) {
  WindowRule rule = layer_window(in);
  if (in.flag("grouped"))
    rule.groups = channels_last(in, in[x_input]).size(-1) /
                  std::max<Index>(channels_last(in, in[weights_input]).size(-1), 1);
  LinearLayer linear = convolution_layer(in, rule, convolution, inputs_second(in));
  const std::vector<float> scales = in.encoding(weights_input).quantization.scales;
  linear.asymmetric =
      rule.groups > 1 || std::ranges::adjacent_find(scales, std::not_equal_to()) != scales.end();
  return in_own_layout(in, lower(in, linear));
}

Outputs depthwise_convolution_2d(const Call& in) {
  WindowRule rule = layer_window(in);
  rule.groups = channels_last(in, in[x_input]).size(-1);
  const auto arranged = [&](const Value& weights) {
    if (in.flag("weights_last")) return move_axis(weights, -1, 0);
    return reshape(move_axis(weights, 0, 1),
                   {weights.size(0) * weights.size(1), 1, weights.size(2), weights.size(3)});
  };
  if (require_rank(in[weights_input], 4, 4);
      !in.flag("weights_last") && in[weights_input].size(1) != rule.groups) {
    fail<ModelError>("expected weights [M, {}, H, W], found the shape {}", rule.groups,
                     describe(in[weights_input].shape()));
  }
  LinearLayer linear = convolution_layer(in, rule, convolution, arranged);
  linear.channel_axes = in.flag("weights_last") ? Shape{3} : Shape{1, 0};
  return in_own_layout(in, lower(in, linear));
}

/// Turns a stated output shape into pads.
void fit_output(const Call& in, WindowRule& rule, const Shape& stated) {
  const Shape x = channels_last(in, in[x_input]).shape();
  const Shape weights = channels_last(in, in[weights_input]).shape();
  const bool channels_first = in.flag("channels_first");
  if (stated.size() != 4 || stated[channels_first ? 1 : 3] != weights[0]) {
    fail<ModelError>("expected an output shape of 4 axes with {} channels, found {}", weights[0],
                     describe(stated));
  }
  const Shape sizes =
      checked_list("output sizes", slice_of(stated, channels_first ? 2 : 1, channels_first ? 4 : 3), 2, 1);
  rule.strides = checked_list("strides", rule.strides, 2, 1);
  rule.output_padding.resize(2);
  for (std::size_t i = 0; i < 2; ++i) {
    const auto reach = [&](Index count) { return (count - 1) * rule.strides[i] + weights[1 + i]; };
    if (rule.padding != "NOTSET")
      rule.pads[i] = std::max<Index>(reach(ceil_div(sizes[i], rule.strides[i])) - sizes[i], 0) / 2;
    const Index spare = reach(x[1 + i]) - rule.pads[i] - sizes[i];
    rule.pads[2 + i] = std::max<Index>(spare, 0);
    rule.output_padding[i] = std::max<Index>(-spare, 0);
  }
  rule.padding = "NOTSET";
}

Outputs transpose_convolution_2d(const Call& in) {
  constexpr Input output_shape_input{3, "output_shape"};
  WindowRule rule = layer_window(in);
  if (const auto stated = in.list(output_shape_input, "output_shape")) fit_output(in, rule, *stated);
  return in_own_layout(in, lower(in, convolution_layer(in, rule, transposed_convolution, inputs_second(in))));
}

Outputs fully_connected(const Call& in) {
  require_rank(in[weights_input], 2, 2);
  if (in.flag("shuffled"))
    fail<UnsupportedError>(
        "shuffled weights are not supported; convert the model with the default weights format");
  const Index channel_axis = in.flag("transposed") ? 0 : 1;
  const Index k = in[weights_input].size(1 - channel_axis);
  if (k == 0 || in[x_input].count() % k != 0)
    fail<ModelError>("the input {} cannot be divided into rows of {} values, which is what the weights take",
                     describe(in[x_input].shape()), k);
  const Value x = in.flag("keep_dims") && in[x_input].rank() > 0
                      ? in[x_input]
                      : reshape(in[x_input], {in[x_input].count() / k, k});
  return lower(in, {x,
                    [&](const Value& rows, const Value& weights) {
                      return matmul_sums(rows, move_axis(weights, channel_axis, 1));
                    },
                    {channel_axis},
                    false,
                    {x.rank() - 1},
                    in.flag("asymmetric"),
                    LinearLayer::as_doubles});
}

Outputs batch_matmul(const Call& in) {
  const auto oriented = [&](const Value& matrix, std::string_view adjoint) {
    require_rank(matrix, 2, max_rank);
    return in.flag(adjoint) ? move_axis(matrix, -1, -2) : matrix;
  };
  return lower(in, {oriented(in[x_input], "adjoint_a"),
                    [&](const Value& a, const Value& b) { return matmul_sums(a, oriented(b, "adjoint_b")); },
                    {in[weights_input].rank() - (in.flag("adjoint_b") ? 2 : 1)},
                    true,
                    {in[x_input].rank() - 1},
                    in.flag("asymmetric"),
                    LinearLayer::from_float32});
}

constexpr OpRow linear_rows[] = {
    {"armnn.Convolution2d", 2, 3,
     "activation channels_first dilation_x dilation_y dynamic_range grouped padding pads stride_x stride_y",
     convolution_2d},
    {"armnn.DepthwiseConvolution2d", 2, 3,
     "activation channels_first dilation_x dilation_y dynamic_range padding pads stride_x stride_y "
     "weights_last",
     depthwise_convolution_2d},
    {"armnn.TransposeConvolution2d", 2, 4,
     "activation channels_first dynamic_range output_shape padding pads stride_x stride_y",
     transpose_convolution_2d},
    {"armnn.FullyConnected", 2, 3, "activation asymmetric dynamic_range keep_dims shuffled transposed",
     fully_connected},
    {"tflite.BatchMatMul", 2, 2, "adjoint_a adjoint_b asymmetric dynamic_range", batch_matmul},
};

}  // namespace

std::span<const OpRow> linear_layers() { return linear_rows; }

}  // namespace anygpu::detail
