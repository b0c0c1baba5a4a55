// ONNX's quantised ops. Products are summed exactly in int32, and rescaled in floating point as ONNX defines.
#include <cmath>

#include <algorithm>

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

/// A scale or zero point, shaped to broadcast against `x`: for the whole tensor, along one axis, or in
/// blocks.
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

Value parameter(const Call& in, std::size_t input) {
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
  const Value& x = in[0];
  const Value scale = parameter(in, 1);
  const Value zero_point =
      in.has(2) ? parameter(in, 2) : in.builder().scalar(0, in.type("output_dtype", uint8));
  return quantize(x, scale, zero_point, quantize_rule(zero_point.type, in.type("precision", scale.type)));
}

Outputs dequantize_linear(const Call& in) {
  const Value& x = in[0];
  const Value scale = parameter(in, 1);
  const auto zero_point = in.has(2) ? std::optional(cast(parameter(in, 2), int32)) : std::nullopt;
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

/// An input less its zero point: int16 if that holds every difference, else int32.
Value centred(const Call& in, std::size_t input, std::size_t zero_point, Index axis) {
  const Value x = cast(in[input], int32);
  Value steps = in.has(zero_point) ? x - spread(cast(in[zero_point], int32), x, axis) : x;
  if (size_of(in[input].type) != 1 || (in.has(zero_point) && size_of(in[zero_point].type) != 1)) return steps;
  if (!in.has(zero_point)) return byte_factor(steps, range_of(in[input].type).first);
  const bool is_known = in[zero_point].type == in[input].type && in.builder().is_constant(in[zero_point]);
  const std::vector<double> points =
      is_known ? in.builder().elements<double>(in[zero_point]) : std::vector<double>();
  const bool is_one = !points.empty() && std::ranges::count(points, points[0]) == std::ssize(points);
  return is_one ? byte_factor(steps, range_of(in[input].type).first - points[0]) : retyped(steps, int16);
}

/// For the QLinear ops, whose inputs are x, its scale and zero point, the same for the weights, and the
/// result's two.
Value requantize(const Call& in, const Value& sums, Index left_axis, Index right_axis) {
  const auto scale = [&](std::size_t input, Index axis) {
    return spread(cast(in[input], float32), sums, axis);
  };
  const Value ratio = scale(1, left_axis) * scale(4, right_axis) / scale(6, left_axis);
  const Value zero_point = spread(in[7], sums, left_axis);
  return quantize_scaled(cast(sums, float32) * ratio, zero_point, quantize_rule(zero_point.type));
}

Outputs q_linear_conv(const Call& in) {
  const Value sums = convolution(window_rule(in), centred(in, 0, 2, 1), centred(in, 3, 5, 0));
  return requantize(in, in.has(8) ? sums + per_channel(in[8], sums) : sums, 1, 1);
}

/// A product of two DequantizeLinear results. Its inputs are those of both, then the bias.
Outputs dequantized_product(const Call& in) {
  const std::string& kind = in.node().spelling;
  const bool is_matrix = kind == "MatMul" || kind == "Gemm";
  Value x = centred(in, 0, 2, 0);
  Value weights = centred(in, 3, 5, in.integer("weight_axis", 1));
  if (in.flag("transA")) x = move_axis(x, 0, -1);
  if (in.flag("transB")) weights = move_axis(weights, 0, -1);
  const Index depth = weights.count() / std::max<Index>(weights.size(is_matrix        ? -1
                                                                     : kind == "Conv" ? 0
                                                                                      : 1),
                                                        1);
  const bool fits_int32 = size_of(in[0].type) == 1 && size_of(in[3].type) == 1 &&
                          (is_matrix && x.rank() > 0 ? x.size(-1) : depth) <= 1 << 15;
  if (!fits_int32) std::tie(x, weights) = std::pair(cast(x, float32), cast(weights, float32));

  const Value sums =
      is_matrix ? matmul_sums(x, weights)
                : (kind == "Conv" ? convolution : transposed_convolution)(window_rule(in), x, weights);
  const Value scale = reshape(in[1], {}) * in[4] * in.real("alpha", 1);
  const Value y = cast(sums, float32) * spread(scale, sums, is_matrix ? -1 : 1);
  if (!in.has(6)) return y;
  return y + (is_matrix ? broadcast_to(in[6] * in.real("beta", 1), y.shape()) : per_channel(in[6], y));
}

constexpr OpRow quantized_rows[] = {
    {dequantized_product_kind, 2, 7, "", dequantized_product},
    {"QuantizeLinear", 2, 3, "axis block_size output_dtype precision saturate", quantize_linear},
    {"DequantizeLinear", 2, 3, "axis block_size output_dtype", dequantize_linear},
    {"DynamicQuantizeLinear", 1, 1, "", dynamic_quantize_linear},
    {"MatMulInteger", 2, 4, "",
     [](const Call& in) -> Outputs { return matmul_sums(centred(in, 0, 2, -2), centred(in, 1, 3, -1)); }},
    {"ConvInteger", 2, 4, convolution_attributes,
     [](const Call& in) -> Outputs {
       return convolution(window_rule(in), centred(in, 0, 2, 1), centred(in, 1, 3, 0));
     }},
    {"QLinearMatMul", 8, 8, "",
     [](const Call& in) -> Outputs {
       return requantize(in, matmul_sums(centred(in, 0, 2, -2), centred(in, 3, 5, -1)), -2, -1);
     }},
    {"QLinearConv", 8, 9, convolution_attributes, q_linear_conv},
};

}  // namespace

std::span<const OpRow> quantized_ops() { return quantized_rows; }

}  // namespace anygpu::detail
