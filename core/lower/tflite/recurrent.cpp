// TFLite's plain RNN and its SVDF. Each gives its next state as a second output.
#include "base/fail.hpp"
#include "lower/armnn/fixed_point.hpp"
#include "lower/armnn/operands.hpp"
#include "lower/armnn/recurrence.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

constexpr Input state_input{1, "state"};
constexpr Input input_weights{2, "input_weights"};
constexpr Input state_weights{3, "state_weights"};
constexpr Input bias_input{4, "bias"};

Outputs rnn(const Call& in) {
  const Value& x = in[0];
  require_float(x);
  require_rank(x, 2, 3);
  const auto unroll = [&](const Value& piece, const Value&, std::vector<Value> state) {
    const Value inputs = weighted(in, piece, input_weights) + in[bias_input];
    std::vector<Value> outputs;
    for (Index i = 0; i < piece.size(0); ++i) {
      state[0] = recurrent_activation(
          in, squeeze(slice(inputs, 0, i, 1), {0}) + weighted(in, state[0], state_weights));
      outputs.push_back(unsqueeze(state[0], 0));
    }
    return Steps{state, concat(outputs, 0)};
  };
  const Shape shape{x.size(x.rank() == 3 && in.flag("time_major") ? 1 : 0), in[bias_input].count()};
  const auto [last, outputs] = over_input(in, x, {broadcast_to(in[state_input], shape)}, unroll);
  return {{outputs, last[0]}};
}

/// Each filter remembers its last features, and a unit sums `rank` filters over that memory.
Outputs svdf(const Call& in) {
  require_rank(in[0], 2, 2);
  require_rank(in[state_weights], 2, 2);
  const auto [batch, filters, memory] =
      std::tuple(in[0].size(0), in[state_weights].size(0), in[state_weights].size(1));
  const Index rank = in.integer("rank", 1);
  if (rank < 1 || filters % rank != 0 || memory == 0)
    fail<ModelError>("a rank of {} does not suit time weights of {}", rank,
                     describe(in[state_weights].shape()));
  const auto scale = [&](Input input) { return in.encoding(input).scale(); };
  const bool is_integer = in.encoding(0).is_quantized();
  if (is_integer && in[state_input].type != DataType::int16)
    fail<UnsupportedError>("a quantised SVDF needs an int16 state, but it is {}",
                           name_of(in[state_input].type));
  const Value features =
      is_integer
          ? cast(clamp(rescale(in, times_transposed(to_centered(in, 0), to_centered(in, input_weights)),
                               Multiplier::of(scale(0) * scale(input_weights) / scale(state_input))),
                       -32768, 32767),
                 DataType::int16)
          : weighted(in, in[0], input_weights);
  const Value before =
      reshape(broadcast_to(in[state_input], {batch, filters * memory}), {batch, filters, memory});
  const Value state = concat({slice(before, 2, 1, memory - 1), unsqueeze(features, 2)}, 2);
  const Value terms = is_integer ? cast(state, DataType::int32) * to_centered(in, state_weights)
                                 : state * real_input(in, state_weights);
  Value sums = squeeze(reduce(Fn::add, reshape(terms, {batch, filters / rank, rank * memory}), {2}), {2});
  if (in.has(bias_input)) sums = sums + in[bias_input];
  const Value y =
      is_integer
          ? from_centered(
                rescale(in, sums,
                        Multiplier::of(scale(state_input) * scale(state_weights) / in.result().scale())),
                in.result())
          : recurrent_activation(in, sums);
  return {{y, reshape(state, {batch, filters * memory})}};
}

constexpr OpRow rnn_rows[] = {
    {"tflite.Rnn", 5, 5, "activation asymmetric backwards dynamic_range time_major", rnn},
    {"tflite.Svdf", 4, 5, "activation asymmetric dynamic_range rank", svdf},
};

}  // namespace

std::span<const OpRow> tflite_recurrent_ops() { return rnn_rows; }

}  // namespace anygpu::detail
