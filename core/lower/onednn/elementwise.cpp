// oneDNN's functions of single elements, and their gradients.
#include <numbers>

#include "lower/common/algebra.hpp"
#include "lower/onednn/operands.hpp"

namespace anygpu::detail {
namespace onednn {
namespace {

using enum DataType;
using Unary = Value (*)(const Call&, const Value&);

float alpha(const Call& in) { return in.required<float>("alpha"); }
float beta(const Call& in) { return in.required<float>("beta"); }
bool uses_tanh(const Call& in) { return in.choice("mode", {"gelu_erf", "gelu_tanh"}) == "gelu_tanh"; }

template <Unary function>
Outputs forward(const Call& in) {
  return function(in, real(in, 0));
}

template <Value (*function)(const Value&)>
Value plain(const Call& /*unused*/, const Value& x) {
  return function(x);
}

Value relu(const Value& x) { return at_least(x, 0); }
Value square(const Value& x) { return x * x; }
Value reciprocal(const Value& x) { return like(x, 1) / x; }
Value mish(const Value& x) { return x * tanh(softplus(x)); }
Value clamped(const Call& in, const Value& x) {
  return clamp(x, in.required<float>("min"), in.required<float>("max"));
}
Value elu_of(const Call& in, const Value& x) { return elu(x, alpha(in)); }
Value gelu_of(const Call& in, const Value& x) { return gelu(x, uses_tanh(in)); }
Value leaky_relu(const Call& in, const Value& x) { return where(x > 0, x, x * alpha(in)); }
Value hard_sigmoid_of(const Call& in, const Value& x) { return hard_sigmoid(x, alpha(in), beta(in)); }
Value softplus_of(const Call& in, const Value& x) {
  return softplus(x * in.real("beta", 1)) / in.real("beta", 1);
}
Value power_of(const Call& in, const Value& x) { return power(x, like(x, beta(in))); }

/// `chain` gives the gradient of the forward op's input.
template <Value (*chain)(const Call&, const Value& x, const Value& dy)>
Outputs backward(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input dy_input{1, "diff_dst"};
  return chain(in, real(in, x_input), shaped_like(in, dy_input, x_input));
}

/// The forward result, which with use_dst is the input itself.
Value result_of(const Call& in, const Value& x, Unary function) {
  return in.flag("use_dst", true) ? x : function(in, x);
}

Value only_where(const Value& condition, const Value& dy) { return where(condition, dy, like(dy, 0)); }

Value abs_backward(const Call& /*unused*/, const Value& x, const Value& dy) { return dy * sign(x); }
Value relu_backward(const Call& /*unused*/, const Value& x, const Value& dy) { return only_where(x > 0, dy); }
Value sqrt_backward(const Call& in, const Value& x, const Value& dy) {
  return dy / (result_of(in, x, plain<sqrt>) * 2);
}
Value tanh_backward(const Call& in, const Value& x, const Value& dy) {
  return dy * (1 - square(result_of(in, x, plain<tanh>)));
}
Value softplus_backward(const Call& in, const Value& x, const Value& dy) {
  return dy * sigmoid(x * in.real("beta", 1));
}

Value clamp_backward(const Call& in, const Value& x, const Value& dy) {
  return only_where((x > in.required<float>("min")) & (x < in.required<float>("max")), dy);
}

Value elu_backward(const Call& in, const Value& x, const Value& dy) {
  return where(x > 0, dy, dy * (in.flag("use_dst", true) ? x + alpha(in) : exp(x) * alpha(in)));
}

Value sigmoid_backward(const Call& in, const Value& x, const Value& dy) {
  const Value y = result_of(in, x, plain<sigmoid>);
  return dy * y * (1 - y);
}

Value gelu_backward(const Call& in, const Value& x, const Value& dy) {
  using namespace std::numbers;
  if (!uses_tanh(in))
    return dy *
           ((apply(Fn::erf, {x * (1 / sqrt2)}) + 1) * 0.5 + x * exp(x * x * -0.5) * (inv_sqrtpi / sqrt2));
  // Beyond 10 the slope is 0 or 1, and the cube could overflow.
  const Value near = clamp(x, -10, 10);
  const Value t = tanh((near + near * near * near * 0.044715) * (sqrt2 * inv_sqrtpi));
  return dy * 0.5 * (t + 1 + near * (1 - t * t) * (near * near * (3 * 0.044715) + 1) * (sqrt2 * inv_sqrtpi));
}

Value hard_sigmoid_backward(const Call& in, const Value& x, const Value& dy) {
  const Value line = x * alpha(in) + beta(in);
  return only_where((line > 0) & (line < 1), dy * alpha(in));
}

Value hard_swish_backward(const Call& /*unused*/, const Value& x, const Value& dy) {
  return only_where(x > -3, where(x < 3, dy * (x * (1.0 / 3) + 0.5), dy));
}

Value mish_backward(const Call& /*unused*/, const Value& x, const Value& dy) {
  const Value t = tanh(softplus(x));
  return dy * (t + x * sigmoid(x) * (1 - t * t));
}

void check_broadcast(const Call& in, Input first, Input second) {
  if (in.choice("auto_broadcast", {"numpy", "none"}) == "numpy" || in[first].shape() == in[second].shape())
    return;
  fail<ModelError>(
      "the shapes {} and {} differ, but 'auto_broadcast' is 'none'; set it to 'numpy' to broadcast them",
      describe(in[first].shape()), describe(in[second].shape()));
}

/// Two inputs in a common type, which is an integer only if both are.
std::vector<Value> operands(const Call& in, Input first = 0, Input second = 1) {
  check_broadcast(in, first, second);
  const Value& a = in[first];
  const Value& b = in[second];
  if (a.type == b.type && size_of(a.type) == 8) return {a, b};
  const DataType type = is_float(a.type) || is_float(b.type) ? float32 : int32;
  return {cast(a, type), cast(b, type)};
}

template <Fn fn>
Outputs binary(const Call& in) {
  return detail::apply(fn, operands(in));
}

Outputs greater_equal(const Call& in) {
  const std::vector<Value> both = operands(in);
  return apply(Fn::less_equal, {both[1], both[0]});
}

Outputs select(const Call& in) {
  constexpr Input condition_input{0, "cond"};
  constexpr Input then_input{1, "then"};
  constexpr Input else_input{2, "else"};
  const std::vector<Value> both = operands(in, then_input, else_input);
  check_broadcast(in, condition_input, then_input);
  return where(broadcast_to(in[condition_input], broadcast_shapes(both[0].shape(), both[1].shape())), both[0],
               both[1]);
}

Outputs bias_add(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input bias_input{1, "bias"};
  const Value x = image(in, x_input);
  return in_format(in, x + per_channel(real(in, bias_input), x));
}

Outputs bias_add_backward(const Call& in) {
  const Value dy = image(in, 0);
  return reshape(reduce(Fn::add, dy, all_but(1, dy)), {dy.size(1)});
}

/// With as many axes as x.
Value slope_of(const Call& in) {
  constexpr Input slope_input{1, "alpha"};
  const Value& x = in[0];
  const Value slope = real(in, slope_input);
  const bool by_channel = slope.rank() == 1 && x.rank() > 1 && in.flag("per_channel_broadcast", true);
  const Value aligned =
      by_channel ? reshape(slope, joined(slope.shape(), Shape(x.rank() - 1 - channel_axis(in, x), 1)))
                 : slope;
  broadcast_to(aligned, x.shape());
  return reshape(aligned, joined(Shape(x.rank() - aligned.rank(), 1), aligned.shape()));
}

Outputs prelu(const Call& in) {
  const Value x = real(in, 0);
  return where(x > 0, x, x * slope_of(in));
}

Outputs prelu_backward(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input slope_input{1, "alpha"};
  constexpr Input dy_input{2, "diff_dst"};
  const Value x = real(in, x_input);
  const Value slope = slope_of(in);
  const Value dy = shaped_like(in, dy_input, x_input);
  Shape shared = all_axes(x.rank());
  std::erase_if(shared, [&](Index axis) { return slope.size(axis) != 1; });
  return {{where(x > 0, dy, dy * slope),
           reshape(reduce(Fn::add, at_most(x, 0) * dy, shared), in[slope_input].shape())}};
}

constexpr OpRow elementwise_rows[] = {
    {"onednn.Abs", 1, 1, "", forward<plain<abs>>},
    {"onednn.Exp", 1, 1, "", forward<plain<exp>>},
    {"onednn.Log", 1, 1, "", forward<plain<log>>},
    {"onednn.Sqrt", 1, 1, "", forward<plain<sqrt>>},
    {"onednn.Square", 1, 1, "", forward<plain<square>>},
    {"onednn.Reciprocal", 1, 1, "", forward<plain<reciprocal>>},
    {"onednn.ReLU", 1, 1, "", forward<plain<relu>>},
    {"onednn.Sigmoid", 1, 1, "", forward<plain<sigmoid>>},
    {"onednn.Tanh", 1, 1, "", forward<plain<tanh>>},
    {"onednn.Round", 1, 1, "", forward<plain<round>>},
    {"onednn.HardSwish", 1, 1, "", forward<plain<hard_swish>>},
    {"onednn.Mish", 1, 1, "", forward<plain<mish>>},
    {"onednn.Clamp", 1, 1, "min max", forward<clamped>},
    {"onednn.Elu", 1, 1, "alpha", forward<elu_of>},
    {"onednn.LeakyReLU", 1, 1, "alpha", forward<leaky_relu>},
    {"onednn.GELU", 1, 1, "mode", forward<gelu_of>},
    {"onednn.HardSigmoid", 1, 1, "alpha beta", forward<hard_sigmoid_of>},
    {"onednn.SoftPlus", 1, 1, "beta", forward<softplus_of>},
    {"onednn.Pow", 1, 1, "beta", forward<power_of>},

    {"onednn.AbsBackward", 2, 2, "", backward<abs_backward>},
    {"onednn.ReLUBackward", 2, 2, "use_dst", backward<relu_backward>},
    {"onednn.ClampBackward", 2, 2, "min max use_dst", backward<clamp_backward>},
    {"onednn.EluBackward", 2, 2, "alpha use_dst", backward<elu_backward>},
    {"onednn.SigmoidBackward", 2, 2, "use_dst", backward<sigmoid_backward>},
    {"onednn.TanhBackward", 2, 2, "use_dst", backward<tanh_backward>},
    {"onednn.SqrtBackward", 2, 2, "use_dst", backward<sqrt_backward>},
    {"onednn.GELUBackward", 2, 2, "mode", backward<gelu_backward>},
    {"onednn.HardSigmoidBackward", 2, 2, "alpha beta", backward<hard_sigmoid_backward>},
    {"onednn.HardSwishBackward", 2, 2, "", backward<hard_swish_backward>},
    {"onednn.MishBackward", 2, 2, "", backward<mish_backward>},
    {"onednn.SoftPlusBackward", 2, 2, "beta", backward<softplus_backward>},

    {"onednn.Add", 2, 2, "auto_broadcast", binary<Fn::add>},
    {"onednn.Subtract", 2, 2, "auto_broadcast", binary<Fn::sub>},
    {"onednn.Multiply", 2, 2, "auto_broadcast", binary<Fn::mul>},
    {"onednn.Divide", 2, 2, "auto_broadcast", binary<Fn::div>},
    {"onednn.Maximum", 2, 2, "auto_broadcast", binary<Fn::max>},
    {"onednn.Minimum", 2, 2, "auto_broadcast", binary<Fn::min>},
    {"onednn.SquaredDifference", 2, 2, "auto_broadcast",
     [](const Call& in) -> Outputs { return square(binary<Fn::sub>(in).values[0]); }},
    {"onednn.GreaterEqual", 2, 2, "auto_broadcast", greater_equal},
    {"onednn.Select", 3, 3, "auto_broadcast", select},
    {"onednn.BiasAdd", 2, 2, "data_format", bias_add},
    {"onednn.BiasAddBackward", 1, 1, "data_format", bias_add_backward},
    {"onednn.PReLU", 2, 2, "data_format per_channel_broadcast", prelu},
    {"onednn.PReLUBackward", 3, 3, "data_format", prelu_backward},
};

}  // namespace
}  // namespace onednn

std::span<const OpRow> onednn_elementwise_ops() { return onednn::elementwise_rows; }

}  // namespace anygpu::detail
