#include "base/fail.hpp"
#include "lower/algebra.hpp"
#include "lower/arithmetic.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

float epsilon_of(const Call& in) { return in.real("epsilon", 1e-5F); }

template <Normalize::Kind kind>
Outputs softmax(const Call& in) {
  if (in.node().opset < 13) return normalize({kind}, in[0], in.integer("axis", 1));
  return normalize_along({kind}, in[0], in.integer("axis", -1));
}

Value scaled_and_shifted(const Call& in, Value y) {
  if (in.has(1)) y = y * broadcast_to(in[1], y.shape());
  return in.has(2) ? y + broadcast_to(in[2], y.shape()) : y;
}

Outputs layer_norm(const Call& in) {
  const Value& x = in[0];
  const Index axis = checked_axis(in.integer("axis", -1), x.rank());
  const Value y = scaled_and_shifted(in, normalize({Normalize::standardize, epsilon_of(in)}, x, axis));
  if (!in.wants(1) && !in.wants(2)) return y;

  const Shape axes = slice_of(all_axes(x.rank()), axis, x.rank());
  const Value centre = mean(x, axes);
  const Value deviation = x - centre;
  const Value inverse_spread = like(x, 1) / sqrt(mean(deviation * deviation, axes) + epsilon_of(in));
  return {{y, cast(centre, DataType::float32), cast(inverse_spread, DataType::float32)}};
}

Outputs rms_norm(const Call& in) {
  return scaled_and_shifted(
      in, normalize({Normalize::root_mean_square, epsilon_of(in)}, in[0], in.integer("axis", -1)));
}

Outputs instance_norm(const Call& in) {
  const Value& x = in[0];
  require_rank(x, 3, max_rank);
  return normalize({Normalize::standardize, epsilon_of(in)}, x, 2) * per_channel(in[1], x) +
         per_channel(in[2], x);
}

Outputs batch_norm(const Call& in) {
  if (in.flag("training_mode")) fail<UnsupportedError>("expected inference mode, found training_mode set");
  const Value& x = in[0];
  require_rank(x, 2, max_rank);
  const auto parameter = [&](std::size_t input) { return cast(per_channel(in[input], x), x.type); };
  const Value scale = parameter(1) / sqrt(parameter(4) + epsilon_of(in));
  return x * scale + (parameter(2) - parameter(3) * scale);
}

constexpr OpRow rows[] = {
    {"Softmax", 1, 1, "axis", softmax<Normalize::softmax>},
    {"LogSoftmax", 1, 1, "axis", softmax<Normalize::log_softmax>},
    {"LayerNormalization", 1, 3, "axis epsilon stash_type", layer_norm},
    {"RMSNormalization", 2, 2, "axis epsilon stash_type", rms_norm},
    {"InstanceNormalization", 3, 3, "epsilon", instance_norm},
    {"BatchNormalization", 5, 5, "epsilon momentum spatial training_mode", batch_norm},
};

}  // namespace

std::span<const OpRow> normalization_ops() { return rows; }

}  // namespace anygpu::detail
