// ONNX's quantised ops. Matmuls and convolutions sum exactly in int32, then rescale in floats as ONNX
// defines.
#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/quantization.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/onnx/window.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// Shapes a scale or zero point to broadcast against `x`. It may be per tensor, per axis or per block.
Value spread(const Value& parameter, const Value& x, Index axis, Index block = 0) {
  if (parameter.count() == 1 && block == 0) return reshape(parameter, {});
  axis = checked_axis(axis, x.rank());
  if (block > 0) {
    require_rank(parameter, x.rank(), x.rank());
    return broadcast_to(gather(parameter, iota(*x.builder, x.size(axis)) / static_cast<double>(block), axis),
                        x.shape());
  }
  if (parameter.rank() > 1) return parameter;
  return broadcast_to(reshape(parameter, joined(parameter.shape(), Shape(x.rank() - 1 - axis, 1))),
                      x.shape());
}

Value parameter(const Call& in, Input input) {
  return spread(in[input], in[0], in.integer("axis", 1), in.integer("block_size", 0));
}

QuantizeRule quantize_rule(DataType type, DataType precision = float32) {
  if (is_float(type) || size_of(type) > 2 || type == boolean) {
    fail<UnsupportedError>("quantising to {} is not supported, only to 8- and 16-bit integers",
                           name_of(type));
  }
  return {.type = type,
          .ties = QuantizeRule::to_even,
          .add_zero_point = QuantizeRule::after_rounding,
          .precision = precision};
}

Outputs quantize_linear(const Call& in) {
  constexpr Input scale_input{1, "y_scale"};
  constexpr Input zero_point_input{2, "y_zero_point"};
  const Value& x = in[0];
  const Value scale = parameter(in, scale_input);
  const Value zero_point = in.has(zero_point_input) ? parameter(in, zero_point_input)
                                                    : in.builder().scalar(0, in.type("output_dtype", uint8));
  return quantize(x, scale, zero_point, quantize_rule(zero_point.type, in.type("precision", scale.type)));
}

Outputs dequantize_linear(const Call& in) {
  constexpr Input scale_input{1, "x_scale"};
  constexpr Input zero_point_input{2, "x_zero_point"};
  const Value& x = in[0];
  const Value scale = parameter(in, scale_input);
  const auto zero_point =
      in.has(zero_point_input) ? std::optional(cast(parameter(in, zero_point_input), int32)) : std::nullopt;
  return cast(dequantize(x, scale, zero_point), in.type("output_dtype", scale.type));
}

Outputs dynamic_quantize_linear(const Call& in) {
  const Value& x = in[0];
  const Value low = reshape(at_most(reduce(Fn::min, x, all_axes(x.rank())), 0), {});
  const Value high = reshape(at_least(reduce(Fn::max, x, all_axes(x.rank())), 0), {});
  const Value scale = where(equal(low, high), like(x, 1), (high - low) / 255);
  const QuantizeRule rule = quantize_rule(uint8, storage_type(x.type));
  const Value zero_point = quantize(-low, scale, in.builder().scalar(0, uint8), rule);
  return {{quantize(x, scale, zero_point, rule), scale, zero_point}};
}

/// The inputs that make up one quantised operand.
struct QuantizedOperand {
  Input values;
  Input zero_point;
};

/// The inputs of ConvInteger, whose order MatMulInteger shares.
namespace integer_inputs {
constexpr QuantizedOperand x{{0, "x"}, {2, "x_zero_point"}};
constexpr QuantizedOperand weights{{1, "w"}, {3, "w_zero_point"}};
}  // namespace integer_inputs

/// The inputs of QLinearConv, whose order QLinearMatMul shares. A QDQ node begins with the same six.
namespace qlinear_inputs {
constexpr QuantizedOperand x{{0, "x"}, {2, "x_zero_point"}};
constexpr Input x_scale{1, "x_scale"};
constexpr QuantizedOperand weights{{3, "w"}, {5, "w_zero_point"}};
constexpr Input weights_scale{4, "w_scale"};
constexpr Input y_scale{6, "y_scale"};
constexpr Input y_zero_point{7, "y_zero_point"};
constexpr Input bias{8, "B"};
}  // namespace qlinear_inputs

/// An operand less its zero point, which may vary along `axis`. It is int16 if that holds every difference,
/// else int32.
Value centered(const Call& in, const QuantizedOperand& operand, Index axis) {
  const DataType type = in[operand.values].type;
  Value x = cast(in[operand.values], int32);
  if (!in.has(operand.zero_point)) return size_of(type) == 1 ? byte_operand(x, range_of(type).first) : x;

  const Value& zero_point = in[operand.zero_point];
  x = x - spread(cast(zero_point, int32), x, axis);
  if (size_of(type) != 1 || size_of(zero_point.type) != 1) return x;
  const bool is_known = zero_point.type == type && in.builder().is_constant(zero_point);
  const std::vector<double> points =
      is_known ? in.builder().elements<double>(zero_point) : std::vector<double>();
  const bool is_uniform = !points.empty() && std::ranges::count(points, points[0]) == std::ssize(points);
  return is_uniform ? byte_operand(x, range_of(type).first - points[0]) : retyped(x, int16);
}

Outputs matmul_integer(const Call& in) {
  return matmul_sums(centered(in, integer_inputs::x, -2), centered(in, integer_inputs::weights, -1));
}

Outputs conv_integer(const Call& in) {
  return convolution(window_rule(in), centered(in, integer_inputs::x, 1),
                     centered(in, integer_inputs::weights, 0));
}

/// Brings the int32 sums of a QLinear op to the scale and zero point of its result.
Value requantize(const Call& in, const Value& sums, Index left_axis, Index right_axis) {
  using namespace qlinear_inputs;
  const auto scale = [&](Input input, Index axis) { return spread(cast(in[input], float32), sums, axis); };
  const Value ratio =
      scale(x_scale, left_axis) * scale(weights_scale, right_axis) / scale(y_scale, left_axis);
  const Value zero_point = spread(in[y_zero_point], sums, left_axis);
  return quantize_scaled(cast(sums, float32) * ratio, zero_point, quantize_rule(zero_point.type));
}

Outputs qlinear_matmul(const Call& in) {
  using namespace qlinear_inputs;
  return requantize(in, matmul_sums(centered(in, x, -2), centered(in, weights, -1)), -2, -1);
}

Outputs qlinear_conv(const Call& in) {
  using namespace qlinear_inputs;
  const Value sums = convolution(window_rule(in), centered(in, x, 1), centered(in, weights, 0));
  return requantize(in, in.has(bias) ? sums + per_channel(in[bias], sums) : sums, 1, 1);
}

/// A MatMul, Gemm, Conv or ConvTranspose of two DequantizeLinear results. Its inputs are those of both, then
/// the bias.
Outputs qdq_matmul_or_conv(const Call& in) {
  constexpr Input bias_input{6, "bias"};
  const std::string& kind = in.node().spelling;
  const bool is_matrix = kind == "MatMul" || kind == "Gemm";
  Value x = centered(in, qlinear_inputs::x, 0);
  Value weights = centered(in, qlinear_inputs::weights, in.integer("weight_axis", 1));
  if (in.flag("transA")) x = move_axis(x, 0, -1);
  if (in.flag("transB")) weights = move_axis(weights, 0, -1);

  const Index output_axis = is_matrix ? -1 : kind == "Conv" ? 0 : 1;
  const Index k = is_matrix && x.rank() > 0 ? x.size(-1)
                                            : weights.count() / std::max<Index>(weights.size(output_axis), 1);
  const bool fits_int32 = size_of(in[qlinear_inputs::x.values].type) == 1 &&
                          size_of(in[qlinear_inputs::weights.values].type) == 1 && k <= 1 << 15;
  if (!fits_int32) std::tie(x, weights) = std::pair(cast(x, float32), cast(weights, float32));

  const Value sums =
      is_matrix ? matmul_sums(x, weights)
                : (kind == "Conv" ? convolution : transposed_convolution)(window_rule(in), x, weights);
  const Value scale =
      reshape(in[qlinear_inputs::x_scale], {}) * in[qlinear_inputs::weights_scale] * in.real("alpha", 1);
  const Value y = cast(sums, float32) * spread(scale, sums, is_matrix ? -1 : 1);
  if (!in.has(bias_input)) return y;
  const Value& bias = in[bias_input];
  return y + (is_matrix ? broadcast_to(bias * in.real("beta", 1), y.shape()) : per_channel(bias, y));
}

constexpr OpRow quantized_rows[] = {
    {qdq_kind, 2, 7, "", qdq_matmul_or_conv},
    {"QuantizeLinear", 2, 3, "axis block_size output_dtype precision saturate", quantize_linear},
    {"DequantizeLinear", 2, 3, "axis block_size output_dtype", dequantize_linear},
    {"DynamicQuantizeLinear", 1, 1, "", dynamic_quantize_linear},
    {"MatMulInteger", 2, 4, "", matmul_integer},
    {"ConvInteger", 2, 4, convolution_attributes, conv_integer},
    {"QLinearMatMul", 8, 8, "", qlinear_matmul},
    {"QLinearConv", 8, 9, convolution_attributes, qlinear_conv},
};

}  // namespace

std::span<const OpRow> quantized_ops() { return quantized_rows; }

}  // namespace anygpu::detail
