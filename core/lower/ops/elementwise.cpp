#include <limits>
#include <numbers>

#include "base/fail.hpp"
#include "graph/onnx_types.hpp"
#include "lower/arithmetic.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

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

Outputs mean(const Call& in) {
  return chained<Fn::add>(in).values[0] / static_cast<double>(in.node().inputs.size());
}

Outputs sign(const Call& in) {
  const Value& x = in[0];
  return where(x > 0, like(x, 1), where(x < 0, like(x, -1), x));
}

Outputs clip(const Call& in) {
  Value x = in[0];
  if (const auto* low = in.node().find<float>("min")) x = at_least(x, *low);
  if (const auto* high = in.node().find<float>("max")) x = at_most(x, *high);
  if (in.has(1)) x = apply(Fn::at_least, {x, reshape(in[1], {})});
  if (in.has(2)) x = apply(Fn::at_most, {x, reshape(in[2], {})});
  return x;
}

Value hard_sigmoid(const Value& x, double slope, double offset) {
  return at_most(at_least(x * slope + offset, 0), 1);
}

Value elu(const Value& x, double alpha) { return where(x < 0, (exp(x) - 1) * alpha, x); }

Outputs gelu(const Call& in) {
  using namespace std::numbers;
  const Value& x = in[0];
  const Value curve = in.choice("approximate", {"none", "tanh"}) == "none"
                          ? apply(Fn::erf, {x * (1 / sqrt2)})
                          : tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi));
  return x * 0.5 * (curve + 1);
}

Outputs dropout(const Call& in) {
  const bool drops = in.has(2) && in.number(2) != 0 && (!in.has(1) || in.number(1) != 0);
  if (drops) fail<UnsupportedError>("expected inference mode, found training_mode set");
  const Value kept = in.builder().scalar(1, in.node().opset < 10 ? in[0].type : DataType::boolean);
  return {{in[0], broadcast_to(kept, in[0].shape())}};
}

constexpr OpRow rows[] = {
    {"Add", 2, 2, "", direct<Fn::add>},
    {"Sub", 2, 2, "", direct<Fn::sub>},
    {"Mul", 2, 2, "", direct<Fn::mul>},
    {"Div", 2, 2, "", direct<Fn::div>},
    {"Pow", 2, 2, "", [](const Call& in) -> Outputs { return power(in[0], in[1]); }},
    {"Sum", 1, any_number, "", chained<Fn::add>},
    {"Min", 1, any_number, "", chained<Fn::min>},
    {"Max", 1, any_number, "", chained<Fn::max>},
    {"Mean", 1, any_number, "", mean},
    {"Neg", 1, 1, "", direct<Fn::neg>},
    {"Abs", 1, 1, "", direct<Fn::abs>},
    {"Sign", 1, 1, "", sign},
    {"Reciprocal", 1, 1, "", [](const Call& in) -> Outputs { return like(in[0], 1) / in[0]; }},
    {"Sqrt", 1, 1, "", direct<Fn::sqrt>},
    {"Exp", 1, 1, "", direct<Fn::exp>},
    {"Log", 1, 1, "", direct<Fn::log>},
    {"Erf", 1, 1, "", direct<Fn::erf>},
    {"Sin", 1, 1, "", direct<Fn::sin>},
    {"Cos", 1, 1, "", direct<Fn::cos>},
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
    {"Not", 1, 1, "", [](const Call& in) -> Outputs { return logical_not(in[0]); }},
    {"IsNaN", 1, 1, "", [](const Call& in) -> Outputs { return logical_not(equal(in[0], in[0])); }},
    {"Where", 3, 3, "", [](const Call& in) -> Outputs { return where(in[0], in[1], in[2]); }},

    // saturate and round_mode concern only the 8-bit floats, which are refused as types.
    {"Cast", 1, 1, "to saturate round_mode",
     [](const Call& in) -> Outputs { return cast(in[0], from_onnx_type(in.required<Index>("to"))); }},
    {"CastLike", 2, 2, "saturate round_mode",
     [](const Call& in) -> Outputs { return cast(in[0], in[1].type); }},
    {"Identity", 1, 1, "", [](const Call& in) -> Outputs { return in[0]; }},
    {"Dropout", 1, 3, "ratio seed", dropout},

    {"Relu", 1, 1, "", [](const Call& in) -> Outputs { return at_least(in[0], 0); }},
    {"Clip", 1, 3, "min max", clip},
    {"LeakyRelu", 1, 1, "alpha",
     [](const Call& in) -> Outputs { return where(in[0] < 0, in[0] * in.real("alpha", 0.01F), in[0]); }},
    {"PRelu", 2, 2, "", [](const Call& in) -> Outputs { return where(in[0] < 0, in[0] * in[1], in[0]); }},
    {"Elu", 1, 1, "alpha", [](const Call& in) -> Outputs { return elu(in[0], in.real("alpha", 1)); }},
    {"Tanh", 1, 1, "", direct<Fn::tanh>},
    {"Sigmoid", 1, 1, "", direct<Fn::sigmoid>},
    {"Softplus", 1, 1, "", direct<Fn::softplus>},
    {"HardSigmoid", 1, 1, "alpha beta",
     [](const Call& in) -> Outputs {
       return hard_sigmoid(in[0], in.real("alpha", 0.2F), in.real("beta", 0.5F));
     }},
    {"HardSwish", 1, 1, "",
     [](const Call& in) -> Outputs { return in[0] * hard_sigmoid(in[0], 1.0 / 6, 0.5); }},
    {"Swish", 1, 1, "alpha",
     [](const Call& in) -> Outputs { return in[0] * sigmoid(in[0] * in.real("alpha", 1)); }},
    {"Mish", 1, 1, "", [](const Call& in) -> Outputs { return in[0] * tanh(apply(Fn::softplus, {in[0]})); }},
    {"Gelu", 1, 1, "approximate", gelu},
};

}  // namespace

std::span<const OpRow> elementwise_ops() { return rows; }

}  // namespace anygpu::detail
