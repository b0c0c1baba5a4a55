// oneDNN's norms and softmaxes, and their gradients.
#include "lower/common/algebra.hpp"
#include "lower/onednn/operands.hpp"

namespace anygpu::detail {
namespace onednn {
namespace {

struct Moments {
  Moments(const Value& x, const Shape& axes)
      : center(mean(x, axes)), variance(mean((x - center) * (x - center), axes)) {}
  Value center;
  Value variance;
};

float epsilon_of(const Call& in) { return in.real("epsilon", 1e-5F); }

Outputs batch_norm_inference(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input gamma_input{1, "gamma"};
  constexpr Input beta_input{2, "beta"};
  constexpr Input mean_input{3, "mean"};
  constexpr Input variance_input{4, "variance"};
  const Value x = image(in, x_input);
  const auto parameter = [&](Input input) { return per_channel(real(in, input), x); };
  const Value scale =
      parameter(gamma_input) / sqrt(parameter(variance_input) + in.required<float>("epsilon"));
  return in_format(in, (x - parameter(mean_input)) * scale + parameter(beta_input));
}

Outputs batch_norm_training(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input mean_input{1, "mean"};
  constexpr Input variance_input{2, "variance"};
  constexpr Input gamma_input{3, "gamma"};
  constexpr Input beta_input{4, "beta"};
  const Value x = image(in, x_input);
  const Moments batch(x, all_but(1, x));
  Value y = (x - batch.center) * (like(x, 1) / sqrt(batch.variance + in.required<float>("epsilon")));
  if (in.has(gamma_input)) y = y * per_channel(real(in, gamma_input), y);
  if (in.has(beta_input)) y = y + per_channel(real(in, beta_input), y);
  const auto flat = [&](const Value& moment) { return reshape(moment, {x.size(1)}); };
  const auto running = [&](Input input, const Value& now) {
    const float momentum = in.real("momentum", 0.5F);
    return flat(per_channel(real(in, input), x) * momentum + now * (1 - momentum));
  };
  return {{in_format(in, y), running(mean_input, batch.center), running(variance_input, batch.variance),
           flat(batch.center), flat(batch.variance)}};
}

/// dx, dgamma and dbeta. The statistics are over `axes`, and the parameters are shared along `shared`.
std::vector<Value> norm_gradients(const Value& x, const Value& dy, const Value& center, const Value& variance,
                                  const std::optional<Value>& gamma, const Shape& axes, const Shape& shared) {
  const Value inverse = like(x, 1) / sqrt(variance);
  // Each use recomputes it, so that it fuses and is never stored.
  const auto normal = [&] { return (x - center) * inverse; };
  const auto scaled = [&](const Value& each) { return gamma ? each * *gamma : each; };
  const Value g = scaled(dy);
  const Value aligned = dy * normal();
  const Value dx = (g - mean(g, axes) - normal() * mean(scaled(aligned), axes)) * inverse;
  return {dx, squeeze(reduce(Fn::add, aligned, shared), shared),
          squeeze(reduce(Fn::add, dy, shared), shared)};
}

Outputs batch_norm_backward(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input dy_input{1, "diff_dst"};
  constexpr Input mean_input{2, "mean"};
  constexpr Input variance_input{3, "variance"};
  constexpr Input gamma_input{4, "gamma"};
  shaped_like(in, dy_input, x_input);
  const Value x = image(in, x_input);
  const auto parameter = [&](Input input) { return per_channel(real(in, input), x); };
  std::vector<Value> gradients =
      norm_gradients(x, image(in, dy_input), parameter(mean_input),
                     parameter(variance_input) + in.required<float>("epsilon"),
                     in.has(gamma_input) ? std::optional(parameter(gamma_input)) : std::nullopt,
                     all_but(1, x), all_but(1, x));
  gradients[0] = in_format(in, gradients[0]);
  return gradients;
}

Index first_axis(const Call& in) { return checked_axis(in.integer("begin_norm_axis", -1), in[0].rank()); }

/// A parameter of a layer norm, in the shape of the normalised axes.
Value along_rows(const Call& in, Input input) {
  return reshape(real(in, input), slice_of(in[0].shape(), first_axis(in), in[0].rank()));
}

Outputs layer_norm(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input gamma_input{1, "gamma"};
  constexpr Input beta_input{2, "beta"};
  const Value x = real(in, x_input);
  Value y = normalize({Normalize::standardize, epsilon_of(in)}, x, first_axis(in));
  if (in.flag("use_affine", true)) y = y * along_rows(in, gamma_input) + along_rows(in, beta_input);
  if (!in.flag("keep_stats", true)) return y;
  const Shape axes = slice_of(all_axes(x.rank()), first_axis(in), x.rank());
  const Moments rows(x, axes);
  return {{y, squeeze(rows.center, axes), squeeze(rows.variance, axes)}};
}

Outputs layer_norm_backward(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input dy_input{1, "diff_dst"};
  constexpr Input mean_input{2, "mean"};
  constexpr Input variance_input{3, "variance"};
  constexpr Input gamma_input{4, "gamma"};
  const Value x = real(in, x_input);
  const Index first = first_axis(in);
  const auto by_row = [&](Input input) {
    return reshape(real(in, input), joined(slice_of(x.shape(), 0, first), Shape(x.rank() - first, 1)));
  };
  const bool is_affine = in.flag("use_affine", true);
  std::vector<Value> gradients = norm_gradients(
      x, shaped_like(in, dy_input, x_input), by_row(mean_input), by_row(variance_input) + epsilon_of(in),
      is_affine ? std::optional(along_rows(in, gamma_input)) : std::nullopt,
      slice_of(all_axes(x.rank()), first, x.rank()), all_axes(first));
  if (!is_affine) return gradients[0];
  return {{gradients[0], reshape(gradients[1], in[gamma_input].shape()),
           reshape(gradients[2], in[gamma_input].shape())}};
}

Outputs rms_norm(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input gamma_input{1, "gamma"};
  const Value y = normalize({Normalize::root_mean_square, epsilon_of(in)}, real(in, x_input), first_axis(in));
  return in.has(gamma_input) ? y * along_rows(in, gamma_input) : y;
}

Outputs group_norm(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input gamma_input{1, "gamma"};
  constexpr Input beta_input{2, "beta"};
  const Value x = image(in, x_input);
  const Index groups = in.required<Index>("groups");
  if (groups < 1 || x.size(1) == 0 || x.size(1) % groups != 0)
    fail<ModelError>("'groups' is {}, which does not divide the {} channels", groups, x.size(1));
  const Value grouped = x.with(x.layout.split(1, x.size(1) / groups));
  Value y = reshape(normalize({Normalize::standardize, epsilon_of(in)}, grouped, 2), x.shape());
  if (in.flag("use_affine", true))
    y = y * per_channel(real(in, gamma_input), x) + per_channel(real(in, beta_input), x);
  if (!in.flag("keep_stats", true)) return in_format(in, y);
  const Shape axes = slice_of(all_axes(grouped.rank()), 2, grouped.rank());
  const Moments each(grouped, axes);
  return {{in_format(in, y), squeeze(each.center, axes), squeeze(each.variance, axes)}};
}

Index axis_of(const Call& in, Index fallback) {
  return checked_axis(in.integer("axis", fallback), in[0].rank());
}

Outputs softmax(const Call& in) {
  constexpr std::size_t stats_output = 1;
  const Value x = real(in, 0);
  const Index axis = axis_of(in, 1);
  const bool zeroes = in.choice("mode", {"none", "inf_as_zero"}) == "inf_as_zero";
  const Value y = normalize_along({.kind = Normalize::softmax, .zeroes_masked_rows = zeroes}, x, axis);
  if (!in.wants(stats_output)) return y;
  const Value peak = reduce(Fn::max, x, {axis});
  const Value is_masked = equal(peak, -INFINITY);
  return {{y, where(is_masked, peak, log(reduce(Fn::add, exp(x - peak), {axis})) + peak)}};
}

Outputs softmax_backward(const Call& in) {
  constexpr Input dy_input{0, "diff_dst"};
  constexpr Input y_input{1, "dst"};
  const Value dy = real(in, dy_input);
  const Value y = shaped_like(in, y_input, dy_input);
  return y * (dy - reduce(Fn::add, dy * y, {axis_of(in, 1)}));
}

Outputs log_softmax_backward(const Call& in) {
  constexpr Input dy_input{0, "diff_dst"};
  constexpr Input y_input{1, "dst"};
  return real(in, dy_input) -
         exp(shaped_like(in, y_input, dy_input)) * reduce(Fn::add, real(in, dy_input), {axis_of(in, -1)});
}

constexpr OpRow normalization_rows[] = {
    {"onednn.BatchNormInference", 5, 5, "data_format epsilon", batch_norm_inference},
    {"onednn.BatchNormForwardTraining", 3, 5, "data_format epsilon momentum", batch_norm_training},
    {"onednn.BatchNormTrainingBackward", 4, 5, "data_format epsilon", batch_norm_backward},
    {"onednn.LayerNorm", 1, 3, "begin_norm_axis epsilon keep_stats use_affine", layer_norm},
    {"onednn.LayerNormBackward", 4, 6, "begin_norm_axis epsilon use_affine", layer_norm_backward},
    {"onednn.RMSNorm", 1, 2, "begin_norm_axis epsilon", rms_norm},
    {"onednn.GroupNorm", 1, 3, "data_format epsilon groups keep_stats use_affine", group_norm},
    {"onednn.SoftMax", 1, 1, "axis mode", softmax},
    {"onednn.SoftMaxBackward", 2, 2, "axis", softmax_backward},
    {"onednn.LogSoftmax", 1, 1, "axis",
     [](const Call& in) -> Outputs {
       return normalize_along({Normalize::log_softmax}, real(in, 0), axis_of(in, -1));
     }},
    {"onednn.LogSoftmaxBackward", 2, 2, "axis", log_softmax_backward},
};

}  // namespace
}  // namespace onednn

std::span<const OpRow> onednn_normalization_ops() { return onednn::normalization_rows; }

}  // namespace anygpu::detail
