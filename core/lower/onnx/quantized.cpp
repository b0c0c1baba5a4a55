// ONNX's quantised ops. Matmuls and convolutions sum exactly in int32, then rescale in floats as ONNX
// defines.
#include "lower/onnx/quantized.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/blocks.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/quantization.hpp"
#include "lower/onnx/matrix.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/onnx/window.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Value parameter(const Call& in, Input input) {
  return spread_along(in[input], in[0], in.integer("axis", 1), in.integer("block_size", 0));
}

Outputs quantize_linear(const Call& in) {
  constexpr Input scale_input{1, "y_scale"};
  constexpr Input zero_point_input{2, "y_zero_point"};
  const Value& x = in[0];
  const Value scale = parameter(in, scale_input);
  const Value zero_point = in.has(zero_point_input) ? parameter(in, zero_point_input)
                                                    : in.builder().scalar(0, in.type("output_dtype", uint8));
  const DataType type = zero_point.type;
  const DataType precision = in.type("precision", is_minifloat(scale.type) ? float32 : scale.type);
  const Value y = quantize(x, scale, zero_point, quantize_rule(type, precision));
  return !is_float(type) ? y : in.flag("saturate", true) ? cast_within_range(y, type) : cast(y, type);
}

Outputs dequantize_linear(const Call& in) {
  constexpr Input scale_input{1, "x_scale"};
  constexpr Input zero_point_input{2, "x_zero_point"};
  const Value& x = in[0];
  const Value& scale = in[scale_input];
  const DataType type = in.type("output_dtype", is_minifloat(scale.type) ? float32 : scale.type);
  const Index block_size = in.integer("block_size", 0);
  const bool has_zero_point = in.has(zero_point_input);
  if (in.builder().is_constant(x) && x.rank() >= 2 && (block_size > 0 || scale.rank() <= 1)) {
    const Index axis = scale.count() == 1 ? 0 : checked_axis(in.integer("axis", 1), x.rank());
    const auto zero_point = has_zero_point ? std::optional(in[zero_point_input]) : std::nullopt;
    return as_weights_of(
        type, dequantize_blocks(x, axis, parameters_along(x, axis, scale, zero_point, block_size)));
  }
  const auto zero_point =
      has_zero_point
          ? std::optional(cast(parameter(in, zero_point_input), is_float(x.type) ? float32 : int32))
          : std::nullopt;
  return cast(dequantize(x, parameter(in, scale_input), zero_point), type);
}

Outputs dynamic_quantize_linear(const Call& in) {
  const Value& x = in[0];
  const Value low = reshape(at_most(reduce(Fn::min, x, all_axes(x.rank())), 0), {});
  const Value high = reshape(at_least(reduce(Fn::max, x, all_axes(x.rank())), 0), {});
  const Value scale = where(equal(low, high), like(x, 1), (high - low) / 255);
  const QuantizeRule rule = quantize_rule(uint8, compute_type(x.type));
  const Value zero_point = quantize(-low, scale, in.builder().scalar(0, uint8), rule);
  return {{quantize(x, scale, zero_point, rule), scale, zero_point}};
}

/// The inputs of ConvInteger, whose order MatMulInteger shares.
namespace integer_inputs {
constexpr QuantizedInputs x{{0, "x"}, {2, "x_zero_point"}};
constexpr QuantizedInputs weights{{1, "w"}, {3, "w_zero_point"}};
}  // namespace integer_inputs

/// The inputs of QLinearConv, whose order QLinearMatMul shares. A QDQ node begins with the same six.
namespace qlinear_inputs {
constexpr QuantizedInputs x{{0, "x"}, {2, "x_zero_point"}};
constexpr Input x_scale{1, "x_scale"};
constexpr QuantizedInputs weights{{3, "w"}, {5, "w_zero_point"}};
constexpr Input weights_scale{4, "w_scale"};
constexpr Input y_scale{6, "y_scale"};
constexpr Input y_zero_point{7, "y_zero_point"};
constexpr Input bias{8, "B"};
}  // namespace qlinear_inputs

Outputs matmul_integer(const Call& in) {
  return integer_matmul(quantized_operand(in, integer_inputs::x, -2),
                        quantized_operand(in, integer_inputs::weights, -1));
}

Outputs conv_integer(const Call& in) {
  return integer_convolution(window_rule(in), quantized_operand(in, integer_inputs::x, 1),
                             quantized_operand(in, integer_inputs::weights, 0));
}

/// Brings the int32 sums of a QLinear op to the scale and zero point of its result.
Value requantize(const Call& in, const Value& sums, Index left_axis, Index right_axis) {
  using namespace qlinear_inputs;
  const auto scale = [&](Input input, Index axis) {
    return spread_along(cast(in[input], float32), sums, axis);
  };
  const Value ratio =
      scale(x_scale, left_axis) * scale(weights_scale, right_axis) / scale(y_scale, left_axis);
  const Value zero_point = spread_along(in[y_zero_point], sums, left_axis);
  if (is_float(zero_point.type))
    fail<UnsupportedError>("this op is supported on integers, but not on {}", name_of(zero_point.type));
  return quantize_scaled(cast(sums, float32) * ratio, zero_point, quantize_rule(zero_point.type));
}

Outputs qlinear_matmul(const Call& in) {
  using namespace qlinear_inputs;
  return requantize(in, integer_matmul(quantized_operand(in, x, -2), quantized_operand(in, weights, -1)), -2,
                    -1);
}

Outputs qlinear_conv(const Call& in) {
  using namespace qlinear_inputs;
  const Value sums =
      integer_convolution(window_rule(in), quantized_operand(in, x, 1), quantized_operand(in, weights, 0));
  return requantize(in, in.has(bias) ? sums + per_channel(in[bias], sums) : sums, 1, 1);
}

/// An operand of a product that int32 cannot hold, less its zero point.
Value centered_floats(const QuantizedValue& x) {
  if (!is_float(x.values.type)) return cast(centered(x), float32);
  return x.zero_point ? cast(x.values, float32) - cast(*x.zero_point, float32) : cast(x.values, float32);
}

/// A MatMul, Gemm, Conv or ConvTranspose of two DequantizeLinear results. Its inputs are those of both, then
/// the bias.
Outputs qdq_matmul_or_conv(const Call& in) {
  constexpr Input bias_input{6, "bias"};
  const std::string& kind = in.node().spelling;
  const bool is_gemm = kind == "Gemm";
  const bool is_matrix = is_gemm || kind == "MatMul";
  if (is_gemm) {
    require_gemm_ranks(in, in[qlinear_inputs::x.values], in[qlinear_inputs::weights.values]);
  } else {
    require_rank(in[qlinear_inputs::x.values], 1, max_rank);
    require_rank(in[qlinear_inputs::weights.values], is_matrix ? 1 : 3, max_rank);
  }
  const auto operand = [&](const QuantizedInputs& inputs, Index axis, std::string_view transposes) {
    QuantizedValue result{in[inputs.values]};
    if (in.has(inputs.zero_point))
      result.zero_point = spread_along(in[inputs.zero_point], result.values, axis);
    return in.flag(transposes) ? transposed(result) : result;
  };
  const QuantizedValue x = operand(qlinear_inputs::x, 0, "transA");
  const QuantizedValue weights = operand(qlinear_inputs::weights, in.integer("weight_axis", 1), "transB");

  const Index output_axis = is_matrix ? -1 : kind == "Conv" ? 0 : 1;
  const Index k = is_matrix ? x.values.size(-1)
                            : weights.values.count() / std::max<Index>(weights.values.size(output_axis), 1);
  const auto is_small = [](const QuantizedValue& each) {
    return size_of(each.values.type) == 1 && !is_float(each.values.type);
  };
  const auto multiply = [&](const Value& left, const Value& right) {
    return is_matrix ? matmul_sums(left, right)
                     : (kind == "Conv" ? convolution : transposed_convolution)(window_rule(in), left, right);
  };
  const Value sums = !is_small(x) || !is_small(weights) || k > 1 << 15
                         ? multiply(centered_floats(x), centered_floats(weights))
                     : is_matrix      ? integer_matmul(x, weights)
                     : kind == "Conv" ? integer_convolution(window_rule(in), x, weights)
                                      : multiply(centered(x), centered(weights));
  const Value scale =
      reshape(in[qlinear_inputs::x_scale], {}) * in[qlinear_inputs::weights_scale] * in.real("alpha", 1);
  const Value y = cast(sums, float32) * spread_along(scale, sums, is_matrix ? -1 : 1);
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

Value spread_along(const Value& parameter, const Value& x, Index axis, Index block) {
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

QuantizeRule quantize_rule(DataType type, DataType precision) {
  if (size_of(type) > 2 || is_half(type) || type == boolean || type == float8_e8m0) {
    fail<UnsupportedError>(
        "quantising to {} is not supported, only to integers of up to 16 bits and to 8- and 4-bit floats",
        name_of(type));
  }
  return {.type = type,
          .ties = QuantizeRule::to_even,
          .add_zero_point = is_float(type) ? QuantizeRule::before_rounding : QuantizeRule::after_rounding,
          .precision = precision};
}

QuantizedValue quantized_operand(const Call& in, const QuantizedInputs& inputs, Index axis) {
  const Value& values = in[inputs.values];
  if (is_float(values.type))
    fail<UnsupportedError>("this op is supported on integers, but its {} is {}", inputs.values.label(),
                           name_of(values.type));
  if (!in.has(inputs.zero_point)) return {values};
  return {values, spread_along(in[inputs.zero_point], values, axis)};
}

std::span<const OpRow> quantized_ops() { return quantized_rows; }

}  // namespace anygpu::detail
