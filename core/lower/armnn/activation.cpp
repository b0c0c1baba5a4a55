// Layers that apply one function to each element. On quantised tensors, most are a table.
#include <numbers>

#include "anygpu/types/activation.hpp"
#include "base/fail.hpp"
#include "lower/armnn/fixed_point.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/armnn/tables.hpp"
#include "lower/common/arithmetic.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Value through(const Call& in, const Value& table) { return look_up(table, in[0], in[0].type); }

Value nearest(const Call& in, const RealFunction& function) {
  return through(in, nearest_table(in.builder(), function, in.encoding(0), in.result()));
}

bool is_symmetric_int16(const Call& in) {
  return in[0].type == int16 && in.result().type == int16 && in.encoding(0).zero_point() == 0 &&
         in.result().zero_point() == 0;
}

/// For the functions whose int16 tables LiteRT interpolates.
Value sampled(const Call& in, const RealFunction& function) {
  if (!is_symmetric_int16(in)) return nearest(in, function);
  return through(in,
                 interpolated_table(in.builder(), function, in.encoding(0).scale(), 0, in.result().scale()));
}

bool gives_q15(const Call& in) { return is_symmetric_int16(in) && in.result().scale() == 0x1p-15F; }

Value at_result_scale(const Call& in, const Value& centered, float slope = 1) {
  const Value y =
      rescale(in, centered, Multiplier::of(in.encoding(0).scale() * std::abs(slope) / in.result().scale()));
  return slope < 0 ? -y : y;
}

Value bounded(const Call& in, float low, float high) {
  if (!are_quantized(in, 1)) return std::isinf(high) ? at_least(in[0], low) : clamp(in[0], low, high);
  return from_centered(at_result_scale(in, to_centered(in, 0)), in.result(),
                       {quantize_scalar(low, in.result()), quantize_scalar(high, in.result())});
}

Value magnitude(const Call& in) {
  return are_quantized(in, 1) ? from_centered(at_result_scale(in, abs(to_centered(in, 0))), in.result())
                              : abs(in[0]);
}

Value root(const Call& in) {
  if (!are_quantized(in, 1)) return sqrt(in[0]);
  // TFLite truncates.
  const float unit = in.result().scale();
  return nearest(in, [&](float x) {
    return in.flag("truncate") ? std::trunc(std::sqrt(x) / unit) * unit : std::sqrt(x);
  });
}

Value inverse_root(const Call& in) {
  if (!are_quantized(in, 1)) return like(in[0], 1) / sqrt(in[0]);
  const Encoding result = in.result();
  if (in[0].type == int16)
    return sampled(in, [&](float x) { return x > 0 ? 1 / std::sqrt(x) : 32767 * result.scale(); });
  const Value x = to_centered(all_values(in.builder(), in[0].type), in.encoding(0));
  const Scaled inverse = inverse_sqrt(at_least(x, 1));
  const Value in_q20 = rescale(in, like(x, 1), inverse.mantissa, inverse.exponent + 20);
  const Value y =
      rescale(in, in_q20, Multiplier::of(0x1p-20 / (std::sqrt(in.encoding(0).scale()) * result.scale())));
  return through(in, from_centered(where(x > 0, y, like(x, 0x1p20)), result));
}

float real_gelu(float x, bool approximate) {
  constexpr auto slope = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  if (approximate) return 0.5F * x * (1 + std::tanh(slope * (x + 0.044715F * x * x * x)));
  return 0.5F * x * std::erfc(x * (-std::numbers::sqrt2_v<float> / 2));
}

Value quantized_activation(const Call& in, Index function, float a, float b) {
  using layer::Activation;
  Builder& builder = in.builder();
  const Encoding from = in.encoding(0);
  switch (function) {
    case Activation::sigmoid:
      if (gives_q15(in)) return through(in, sigmoid_table(builder, from.scale()));
      return nearest(in, [](float x) { return 1 / (1 + std::exp(-x)); });
    case Activation::tanh:
      if (gives_q15(in) && a == 1 && b == 1) return through(in, tanh_table(builder, from.scale()));
      return nearest(in, [&](float x) { return a * std::tanh(b * x); });
    case Activation::leaky_relu: {
      const Value x = to_centered(in, 0);
      return from_centered(where(x < 0, at_result_scale(in, x, a), at_result_scale(in, x)), in.result());
    }
    case Activation::hard_swish:
      if (from.type != int16) return through(in, hard_swish_table(builder, from, in.result()));
      return nearest(in, [](float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; });
    case Activation::linear: return nearest(in, [&](float x) { return a * x + b; });
    case Activation::soft_relu:
      return nearest(in, [](float x) { return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x))); });
    case Activation::square: return nearest(in, [](float x) { return x * x; });
    case Activation::elu: return nearest(in, [&](float x) { return x < 0 ? a * std::expm1(x) : x; });
    default: return sampled(in, [&](float x) { return real_gelu(x, in.flag("approximate")); });
  }
}

Outputs activation(const Call& in) {
  using layer::Activation;
  const Index function = in.integer("function", Activation::sigmoid);
  const float a = in.real("a", 0);
  const float b = in.real("b", 0);
  const Value& x = in[0];
  if (function > Activation::gelu)
    fail<ModelError>("'function' is invalid: it must be one of the values of Activation::Function");
  if (function == Activation::relu) return bounded(in, 0, INFINITY);
  if (function == Activation::bounded_relu) return bounded(in, b, a);
  if (function == Activation::abs) return magnitude(in);
  if (function == Activation::sqrt) return root(in);
  if (are_quantized(in, 1)) return quantized_activation(in, function, a, b);
  if (function == Activation::square) return x * x;
  require_float(x);
  switch (function) {
    case Activation::sigmoid: return sigmoid(x);
    case Activation::tanh: return tanh(x * b) * a;
    case Activation::linear: return x * a + b;
    case Activation::soft_relu: return softplus(x);
    case Activation::leaky_relu: return where(x < 0, x * a, x);
    case Activation::elu: return elu(x, a);
    case Activation::hard_swish: return hard_swish(x);
    default: return gelu(x, in.flag("approximate"));
  }
}

Value either(const Call& in, Fn plain, const RealFunction& real) {
  return are_quantized(in, 1) ? nearest(in, real) : apply(plain, {in[0]});
}

Outputs elementwise_unary(const Call& in) {
  using Unary = layer::ElementwiseUnary;
  switch (in.integer("operation", Unary::abs)) {
    case Unary::abs: return magnitude(in);
    case Unary::sqrt: return root(in);
    case Unary::rsqrt: return inverse_root(in);
    case Unary::logical_not: return logical_not(in[0]);
    case Unary::neg: return either(in, Fn::neg, [](float x) { return -x; });
    case Unary::sin: return either(in, Fn::sin, [](float x) { return std::sin(x); });
    case Unary::ceil: return either(in, Fn::ceil, [](float x) { return std::ceil(x); });
    case Unary::exp:
      return are_quantized(in, 1) ? sampled(in, [](float x) { return std::exp(x); }) : exp(in[0]);
    case Unary::log: {
      if (!are_quantized(in, 1)) return log(in[0]);
      const float lowest = static_cast<float>(range_of(in.result().type).first - in.result().zero_point()) *
                           in.result().scale();
      return sampled(in, [&](float x) { return x > 0 ? std::log(x) : lowest; });
    }
    default:
      fail<ModelError>("'operation' is invalid: it must be one of the values of ElementwiseUnary::Operation");
  }
}

constexpr OpRow activation_rows[] = {
    {"armnn.Activation", 1, 1, "function a b approximate", activation},
    {"armnn.ElementwiseUnary", 1, 1, "operation truncate", elementwise_unary},
    {"armnn.Abs", 1, 1, "", [](const Call& in) -> Outputs { return magnitude(in); }},
    {"armnn.Rsqrt", 1, 1, "", [](const Call& in) -> Outputs { return inverse_root(in); }},
    {"armnn.Floor", 1, 1, "",
     [](const Call& in) -> Outputs { return either(in, Fn::floor, [](float x) { return std::floor(x); }); }},
};

}  // namespace

std::span<const OpRow> activation_layers() { return activation_rows; }

}  // namespace anygpu::detail
