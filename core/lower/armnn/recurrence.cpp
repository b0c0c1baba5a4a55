#include "lower/armnn/recurrence.hpp"

#include "base/fail.hpp"
#include "lower/armnn/operands.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {

Value times_transposed(const Value& x, const Value& weights) {
  require_rank(weights, 2, 2);
  return matmul(x, permute(weights, {1, 0}));
}

Value weighted(const Call& in, const Value& x, Input weights) {
  if (!in.flag("dynamic_range") || !in.encoding(weights).is_quantized())
    return times_transposed(x, cast(real_input(in, weights), x.type));
  const DynamicallyQuantized rows = quantize_dynamically(x, {x.rank() - 1}, in.flag("asymmetric"));
  const Value sums = times_transposed(cast(centered(rows.bytes), DataType::int32), to_centered(in, weights));
  return cast(sums, DataType::float32) * (rows.scale * in.encoding(weights).scale());
}

Value recurrent_activation(const Call& in, const Value& x) {
  switch (const Index function = in.integer("activation", FusedActivation::relu)) {
    case FusedActivation::none: return x;
    case FusedActivation::relu: return at_least(x, 0);
    case FusedActivation::relu1: return clamp(x, -1, 1);
    case FusedActivation::relu6: return clamp(x, 0, 6);
    case FusedActivation::tanh: return tanh(x);
    case FusedActivation::sigmoid: return sigmoid(x);
    default:
      fail<UnsupportedError>("a recurrent layer cannot use {}; it supports none, the ReLUs, tanh and sigmoid",
                             describe_activation(function));
  }
}

Steps over_input(const Call& in, const Value& input, std::vector<Value> state, const Unroll& unroll) {
  require_rank(input, 2, 3);
  const Index axis = input.rank() == 2 || in.flag("time_major") ? 0 : 1;
  const Value sequence = input.rank() == 2 ? unsqueeze(input, 0) : move_axis(input, axis, 0);
  if (sequence.size(0) == 0) fail<ModelError>("the input {} has no time steps", describe(input.shape()));
  Steps steps = over_time(sequence, in.flag("backwards"), std::move(state), unroll);
  steps.outputs = input.rank() == 2 ? squeeze(steps.outputs, {0}) : move_axis(steps.outputs, 0, axis);
  return steps;
}

}  // namespace anygpu::detail
