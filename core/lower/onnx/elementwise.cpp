#include <limits>
#include <numbers>

#include "graph/onnx_types.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/bits.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

template <Fn fn>
Outputs direct(const Call& in) {
  return detail::apply(fn, in.inputs());
}

template <Fn fn>
Outputs swapped(const Call& in) {
  return apply(fn, {in[1], in[0]});
}

template <Fn fn>
Outputs chained(const Call& in) {
  Value total = in[0];
  for (std::size_t i = 1; i < in.node().inputs.size(); ++i) total = apply(fn, {total, in[i]});
  return total;
}

Outputs mean_op(const Call& in) {
  return chained<Fn::add>(in).values[0] / static_cast<double>(in.node().inputs.size());
}

/// The remainder with the sign of the divisor, or with `truncate` that of the dividend.
Value modulo(const Value& a, const Value& b, bool truncate) {
  Value rest = is_float(a.type) ? apply(Fn::fmod, {a, b}) : a - a / b * b;
  if (truncate) return rest;
  const Value floored = where(((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0)), rest + b, rest);
  return is_float(a.type) ? where(equal(rest, 0), where(b < 0, like(a, -0.0), like(a, 0)), floored) : floored;
}

Outputs bit_shift(const Call& in) {
  in.required<std::string>("direction");
  return in.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? in[0] << in[1] : in[0] >> in[1];
}

Outputs shrink(const Call& in) {
  const Value x = is_float(in[0].type) ? in[0] : cast(in[0], DataType::float32);
  const float edge = in.real("lambd", 0.5F);
  const float bias = in.real("bias", 0);
  return cast(where(x < -edge, x + bias, where(x > edge, x - bias, like(x, 0))), in[0].type);
}

/// Near 0, where exp(x) - 1 loses its digits, tanh keeps them.
Value expm1(const Value& x) { return where(abs(x) < 1, tanh(x * 0.5) * (exp(x) + 1), exp(x) - 1); }

Value swish_op(const Call& in) { return in[0] * sigmoid(in[0] * in.real("alpha", 1)); }
Value gelu_op(const Call& in) { return gelu(in[0], in.choice("approximate", {"none", "tanh"}) == "tanh"); }

Outputs clip(const Call& in) {
  constexpr Input min_input{1, "min"};
  constexpr Input max_input{2, "max"};
  Value x = in[0];
  if (const auto* low = in.node().find<float>("min")) x = at_least(x, *low);
  if (const auto* high = in.node().find<float>("max")) x = at_most(x, *high);
  if (in.has(min_input)) x = apply(Fn::at_least, {x, reshape(in[min_input], {})});
  if (in.has(max_input)) x = apply(Fn::at_most, {x, reshape(in[max_input], {})});
  return x;
}

Outputs where_op(const Call& in) {
  const Value& condition = in[0];
  const Value& if_true = in[1];
  const Value& if_false = in[2];
  return where(condition, if_true, if_false);
}

Outputs is_inf(const Call& in) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto is = [&](std::string_view flag, double value) {
    return equal(in[0], like(in[0], in.flag(flag, true) ? value : NAN));
  };
  return is("detect_positive", infinity) | is("detect_negative", -infinity);
}

template <Value (*function)(const Value&)>
Outputs unary(const Call& in) {
  return function(in[0]);
}

Value atan(const Value& x) { return apply(Fn::atan, {x}); }
Value tan(const Value& x) { return apply(Fn::sin, {x}) / apply(Fn::cos, {x}); }
Value asin(const Value& x) { return atan(x / sqrt((1 - x) * (x + 1))); }
Value acos(const Value& x) { return atan(sqrt((1 - x) / (x + 1))) * 2; }

/// Halved before it is squared, so that it overflows no sooner than the true value.
Value cosh(const Value& x) {
  const Value root = exp(abs(x) * 0.5);
  return root * 0.5 * root + like(x, 0.5) / (root * root);
}

Value sinh(const Value& x) { return tanh(x) * cosh(x); }
Value atanh(const Value& x) { return (log1p(x) - log1p(-x)) * 0.5; }
Value acosh(const Value& x) { return log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)); }

Value asinh(const Value& x) {
  const Value size = abs(x);
  const Value angle =
      where(size > 1e9, log(size) + std::numbers::ln2, log1p(size + x * x / (sqrt(x * x + 1) + 1)));
  return where(x < 0, -angle, angle);
}

Outputs selu(const Call& in) {
  return elu(in[0], in.real("alpha", 1.67326319F)) * in.real("gamma", 1.05070102F);
}

Outputs celu(const Call& in) {
  const float alpha = in.real("alpha", 1);
  return at_least(in[0], 0) + at_most((exp(in[0] / alpha) - 1) * alpha, 0);
}

Value cast_op(const Call& in, DataType type) {
  const bool saturates = in.flag("saturate", true);
  if (type != DataType::float8_e8m0) return saturates ? cast_within_range(in[0], type) : cast(in[0], type);
  return to_power_of_two(cast(in[0], DataType::float32), in.choice("round_mode", {"up", "down", "nearest"}),
                         saturates);
}

constexpr OpRow elementwise_rows[] = {
    {"Add", 2, 2, "", direct<Fn::add>},
    {"Sub", 2, 2, "", direct<Fn::sub>},
    {"Mul", 2, 2, "", direct<Fn::mul>},
    {"Div", 2, 2, "", direct<Fn::div>},
    {"Mod", 2, 2, "fmod", [](const Call& in) -> Outputs { return modulo(in[0], in[1], in.flag("fmod")); }},
    {"Pow", 2, 2, "", [](const Call& in) -> Outputs { return power(in[0], in[1]); }},
    {"Sum", 1, any_number, "", chained<Fn::add>},
    {"Min", 1, any_number, "", chained<Fn::min>},
    {"Max", 1, any_number, "", chained<Fn::max>},
    {"Mean", 1, any_number, "", mean_op},
    {"Neg", 1, 1, "", direct<Fn::neg>},
    {"Abs", 1, 1, "", direct<Fn::abs>},
    {"Sign", 1, 1, "", unary<sign>},
    {"Reciprocal", 1, 1, "", [](const Call& in) -> Outputs { return like(in[0], 1) / in[0]; }},
    {"Sqrt", 1, 1, "", direct<Fn::sqrt>},
    {"Exp", 1, 1, "", direct<Fn::exp>},
    {"Log", 1, 1, "", direct<Fn::log>},
    {"Expm1", 1, 1, "", unary<expm1>},
    {"Log1p", 1, 1, "", direct<Fn::log1p>},
    {"Erf", 1, 1, "", direct<Fn::erf>},
    {"Sin", 1, 1, "", direct<Fn::sin>},
    {"Cos", 1, 1, "", direct<Fn::cos>},
    {"Tan", 1, 1, "", unary<tan>},
    {"Asin", 1, 1, "", unary<asin>},
    {"Acos", 1, 1, "", unary<acos>},
    {"Atan", 1, 1, "", unary<atan>},
    {"Sinh", 1, 1, "", unary<sinh>},
    {"Cosh", 1, 1, "", unary<cosh>},
    {"Asinh", 1, 1, "", unary<asinh>},
    {"Acosh", 1, 1, "", unary<acosh>},
    {"Atanh", 1, 1, "", unary<atanh>},
    {"Floor", 1, 1, "", direct<Fn::floor>},
    {"Ceil", 1, 1, "", direct<Fn::ceil>},
    {"Round", 1, 1, "", direct<Fn::round>},

    {"Equal", 2, 2, "", direct<Fn::equal>},
    {"Less", 2, 2, "", direct<Fn::less>},
    {"LessOrEqual", 2, 2, "", direct<Fn::less_equal>},
    {"Greater", 2, 2, "", swapped<Fn::less>},
    {"GreaterOrEqual", 2, 2, "", swapped<Fn::less_equal>},
    {"And", 2, 2, "", direct<Fn::bit_and>},
    {"Or", 2, 2, "", direct<Fn::bit_or>},
    {"Xor", 2, 2, "", direct<Fn::bit_xor>},
    {"BitwiseAnd", 2, 2, "", direct<Fn::bit_and>},
    {"BitwiseOr", 2, 2, "", direct<Fn::bit_or>},
    {"BitwiseXor", 2, 2, "", direct<Fn::bit_xor>},
    {"BitwiseNot", 1, 1, "",
     [](const Call& in) -> Outputs { return apply(Fn::bit_xor, {in[0], -like(in[0], 1)}); }},
    {"BitShift", 2, 2, "direction", bit_shift},
    {"Not", 1, 1, "", unary<logical_not>},
    {"IsNaN", 1, 1, "", unary<is_nan>},
    {"IsInf", 1, 1, "detect_positive detect_negative", is_inf},
    {"Where", 3, 3, "", where_op},

    {"Cast", 1, 1, "to saturate round_mode",
     [](const Call& in) -> Outputs { return cast_op(in, from_onnx_type(in.required<Index>("to"))); }},
    {"CastLike", 2, 2, "saturate round_mode",
     [](const Call& in) -> Outputs { return cast_op(in, in[1].type); }},
    {"BitCast", 1, 1, "to",
     [](const Call& in) -> Outputs {
       return reinterpreted(in[0], from_onnx_type(in.required<Index>("to")));
     }},
    {"Identity", 1, 1, "", [](const Call& in) -> Outputs { return in[0]; }},

    {"Relu", 1, 1, "", [](const Call& in) -> Outputs { return at_least(in[0], 0); }},
    {"Clip", 1, 3, "min max", clip},
    {"LeakyRelu", 1, 1, "alpha",
     [](const Call& in) -> Outputs { return where(in[0] < 0, in[0] * in.real("alpha", 0.01F), in[0]); }},
    {"PRelu", 2, 2, "", [](const Call& in) -> Outputs { return where(in[0] < 0, in[0] * in[1], in[0]); }},
    {"Elu", 1, 1, "alpha", [](const Call& in) -> Outputs { return elu(in[0], in.real("alpha", 1)); }},
    {"Selu", 1, 1, "alpha gamma", selu},
    {"Celu", 1, 1, "alpha", celu},
    {"Softsign", 1, 1, "", [](const Call& in) -> Outputs { return in[0] / (abs(in[0]) + 1); }},
    {"ThresholdedRelu", 1, 1, "alpha",
     [](const Call& in) -> Outputs { return where(in[0] > in.real("alpha", 1), in[0], like(in[0], 0)); }},
    {"Shrink", 1, 1, "bias lambd", shrink},
    {"Tanh", 1, 1, "", direct<Fn::tanh>},
    {"Sigmoid", 1, 1, "", direct<Fn::sigmoid>},
    {"Softplus", 1, 1, "", unary<softplus>},
    {"HardSigmoid", 1, 1, "alpha beta",
     [](const Call& in) -> Outputs {
       return hard_sigmoid(in[0], in.real("alpha", 0.2F), in.real("beta", 0.5F));
     }},
    {"HardSwish", 1, 1, "", unary<hard_swish>},
    {"Swish", 1, 1, "alpha", [](const Call& in) -> Outputs { return swish_op(in); }},
    {"SwiGLU", 2, 2, "alpha", [](const Call& in) -> Outputs { return swish_op(in) * in[1]; }},
    {"Mish", 1, 1, "", [](const Call& in) -> Outputs { return in[0] * tanh(softplus(in[0])); }},
    {"Gelu", 1, 1, "approximate", [](const Call& in) -> Outputs { return gelu_op(in); }},
    {"GeGLU", 2, 2, "approximate", [](const Call& in) -> Outputs { return gelu_op(in) * in[1]; }},
};

}  // namespace

std::span<const OpRow> elementwise_ops() { return elementwise_rows; }

}  // namespace anygpu::detail
