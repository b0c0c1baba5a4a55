#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

float epsilon_of(const Call& in) { return in.real("epsilon", 1e-5F); }

template <Normalize::Kind kind>
Outputs softmax(const Call& in) {
  if (in.node().opset < 13) return normalize({kind}, in[0], in.integer("axis", 1));
  return normalize_along({kind}, in[0], in.integer("axis", -1));
}

Value scaled_and_shifted(const Call& in, Value y) {
  constexpr Input scale_input{1, "Scale"};
  constexpr Input bias_input{2, "B"};
  if (in.has(scale_input)) y = y * broadcast_to(in[scale_input], y.shape());
  return in.has(bias_input) ? y + broadcast_to(in[bias_input], y.shape()) : y;
}

Outputs layer_norm(const Call& in) {
  constexpr std::size_t mean_output = 1;
  constexpr std::size_t inv_std_dev_output = 2;
  const Value& x = in[0];
  const Index axis = checked_axis(in.integer("axis", -1), x.rank());
  const Value y = scaled_and_shifted(in, normalize({Normalize::standardize, epsilon_of(in)}, x, axis));
  if (!in.wants(mean_output) && !in.wants(inv_std_dev_output)) return y;

  const Shape axes = slice_of(all_axes(x.rank()), axis, x.rank());
  const Value center = mean(x, axes);
  const Value deviation = x - center;
  const Value inverse_spread = like(x, 1) / sqrt(mean(deviation * deviation, axes) + epsilon_of(in));
  return {{y, cast(center, DataType::float32), cast(inverse_spread, DataType::float32)}};
}

Outputs rms_norm(const Call& in) {
  return scaled_and_shifted(
      in, normalize({Normalize::root_mean_square, epsilon_of(in)}, in[0], in.integer("axis", -1)));
}

Outputs instance_norm(const Call& in) {
  const Value& x = in[0];
  const Value& scale = in[1];
  const Value& bias = in[2];
  require_rank(x, 3, max_rank);
  return normalize({Normalize::standardize, epsilon_of(in)}, x, 2) * per_channel(scale, x) +
         per_channel(bias, x);
}

Outputs group_norm(const Call& in) {
  const Value& x = in[0];
  const Value& scale = in[1];
  const Value& bias = in[2];
  require_rank(x, 2, max_rank);
  const Index groups = in.required<Index>("num_groups");
  if (groups < 1 || x.size(1) % groups != 0)
    fail<ModelError>("'num_groups' is {}, which does not divide the {} channels", groups, x.size(1));
  if (x.count() == 0) return x;
  const Value grouped = x.with(x.layout.split(1, x.size(1) / groups));
  const Value y = normalize({Normalize::standardize, epsilon_of(in)}, grouped, 2);
  // Before operator set 21, the scale and the bias have one value for each group.
  const Value shaped = in.node().opset < 21 ? y : reshape(y, x.shape());
  return reshape(shaped * per_channel(scale, shaped) + per_channel(bias, shaped), x.shape());
}

Outputs batch_norm(const Call& in) {
  constexpr Input x_input{0, "X"};
  constexpr Input scale_input{1, "scale"};
  constexpr Input bias_input{2, "B"};
  constexpr Input mean_input{3, "input_mean"};
  constexpr Input variance_input{4, "input_var"};
  if (in[x_input].rank() == 0) require_rank(in[x_input], 1, max_rank);
  const Value x = in[x_input].rank() == 1 ? unsqueeze(in[x_input], 1) : in[x_input];
  if (!in.flag("spatial", true))
    fail<UnsupportedError>(
        "statistics for each element ('spatial' = 0) are not supported, only for each channel");
  const auto parameter = [&](Input input) { return cast(per_channel(in[input], x), x.type); };
  const auto normalized = [&](const Value& center, const Value& variance) {
    const Value scale = parameter(scale_input) / sqrt(variance + epsilon_of(in));
    return reshape(x * scale + (parameter(bias_input) - center * scale), in[x_input].shape());
  };
  if (!in.flag("training_mode")) return normalized(parameter(mean_input), parameter(variance_input));

  Shape axes = all_axes(x.rank());
  axes.erase(axes.begin() + 1);
  const Value center = mean(x, axes);
  const Value variance = mean((x - center) * (x - center), axes);
  const auto running = [&](Input input, const Value& now) {
    const float momentum = in.real("momentum", 0.9F);
    return in[input] * momentum + cast(reshape(now, in[input].shape()), in[input].type) * (1 - momentum);
  };
  return {{normalized(center, variance), running(mean_input, center), running(variance_input, variance)}};
}

Outputs lp_norm(const Call& in) {
  const Value& x = in[0];
  const Shape axes{checked_axis(in.integer("axis", -1), x.rank())};
  const Index p = in.integer("p", 2);
  if (p != 1 && p != 2) fail<ModelError>("'p' must be 1 or 2, but it is {}", p);
  const Value norm = p == 1 ? reduce(Fn::add, abs(x), axes) : sqrt(reduce(Fn::add, x * x, axes));
  return where(equal(norm, like(x, 0)), like(x, 0), x / norm);
}

Outputs mean_variance_norm(const Call& in) {
  const Value& x = in[0];
  require_float(x);
  Shape axes = checked_axes(in.node().get("axes", Shape{0, 2, 3}), x.rank());
  if (axes.empty()) axes = all_axes(x.rank());
  const Value deviation = x - mean(x, axes);
  return deviation / (sqrt(mean(deviation * deviation, axes)) + in.real("epsilon", 1e-9F));
}

Outputs local_response_norm(const Call& in) {
  const Value& x = in[0];
  require_rank(x, 2, max_rank);
  const Index size = in.required<Index>("size");
  if (size < 1 || size > 1 << 20) fail<ModelError>("'size' must be from 1 to 1048576, but it is {}", size);
  // A pool along the channels, which take the place of the width.
  const Value squares = around_axis(x * x, 1);
  const Shape volume{squares.size(0), 1, 1, squares.size(1), squares.size(2)};
  const Pool pool{Fn::add, {.size = {1, 1, size}, .pad = {0, 0, (size - 1) / 2}}};
  const Value sums = reshape(
      in.builder().emit(pool, {reshape(squares, volume)}, x.type, Layout::row_major(volume)), x.shape());
  const Value base = sums * (in.real("alpha", 1e-4F) / static_cast<double>(size)) + in.real("bias", 1);
  return x / power(base, like(x, in.real("beta", 0.75F)));
}

constexpr OpRow normalization_rows[] = {
    {"Softmax", 1, 1, "axis", softmax<Normalize::softmax>},
    {"LogSoftmax", 1, 1, "axis", softmax<Normalize::log_softmax>},
    {"LayerNormalization", 1, 3, "axis epsilon stash_type", layer_norm},
    {"RMSNormalization", 1, 2, "axis epsilon stash_type", rms_norm},
    {"InstanceNormalization", 3, 3, "epsilon", instance_norm},
    {"GroupNormalization", 3, 3, "epsilon num_groups stash_type", group_norm},
    {"LpNormalization", 1, 1, "axis p", lp_norm},
    {"MeanVarianceNormalization", 1, 1, "axes epsilon", mean_variance_norm},
    {"LRN", 1, 1, "alpha beta bias size", local_response_norm},
    {"BatchNormalization", 5, 5, "epsilon momentum spatial training_mode", batch_norm},
};

}  // namespace

std::span<const OpRow> normalization_ops() { return normalization_rows; }

}  // namespace anygpu::detail
