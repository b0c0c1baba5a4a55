// The LSTM of Arm NN and TFLite: in floats, in TFLite's 8- and 16-bit form, and in the older uint8 one.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/armnn/fixed_point.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/armnn/operands.hpp"
#include "lower/armnn/recurrence.hpp"
#include "lower/armnn/tables.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

enum Gate : std::uint8_t { input_gate, forget_gate, cell_gate, output_gate };

/// One input for each gate, in the order of `Gate`.
using GateInputs = std::array<Input, 4>;

constexpr GateInputs input_weights{{{3, "input_to_input_weights"},
                                    {4, "input_to_forget_weights"},
                                    {5, "input_to_cell_weights"},
                                    {6, "input_to_output_weights"}}};
constexpr GateInputs recurrent_weights{{{7, "recurrent_to_input_weights"},
                                        {8, "recurrent_to_forget_weights"},
                                        {9, "recurrent_to_cell_weights"},
                                        {10, "recurrent_to_output_weights"}}};
constexpr GateInputs biases{
    {{14, "input_gate_bias"}, {15, "forget_gate_bias"}, {16, "cell_gate_bias"}, {17, "output_gate_bias"}}};
constexpr GateInputs norm_weights{{{20, "input_layer_norm_weights"},
                                   {21, "forget_layer_norm_weights"},
                                   {22, "cell_layer_norm_weights"},
                                   {23, "output_layer_norm_weights"}}};
constexpr Input lstm_input{0, "input"};
constexpr Input output_state{1, "output_state"};
constexpr Input cell_state{2, "cell_state"};
constexpr Input projection_weights{18, "projection_weights"};
constexpr Input projection_bias{19, "projection_bias"};

/// The cell gate has no peephole.
constexpr Input peephole_of(Gate gate) {
  if (gate == input_gate) return {11, "cell_to_input_weights"};
  if (gate == forget_gate) return {12, "cell_to_forget_weights"};
  return {13, "cell_to_output_weights"};
}

struct State {
  Value output;
  Value cell;
  std::vector<Value> gates;  ///< As Arm NN's scratch buffer holds them.
};

/// Q0.15 functions of int16, with 3 whole bits for the gates.
class Squashing {
 public:
  Squashing(Builder& builder, int cell_whole_bits) {
    constexpr FixedPoint narrow{16};
    const Value x = all_values(builder, int16);
    sigmoid_ = narrow.sigmoid(x, 3);
    tanh_ = narrow.tanh(x, 3);
    cell_tanh_ = cell_whole_bits == 3 ? tanh_ : narrow.tanh(x, cell_whole_bits);
  }

  Value of_gate(Gate gate, const Value& x) const {
    return look_up(gate == cell_gate ? tanh_ : sigmoid_, x, int16);
  }
  Value of_cell(const Value& x) const { return look_up(cell_tanh_, x, int16); }

 private:
  Value sigmoid_;
  Value tanh_;
  Value cell_tanh_;
};

Value saturated(const Value& x) { return clamp(x, -32768, 32767); }

class RealCell {
 public:
  explicit RealCell(const Call& in) : in_(in), type_(real_input(in, lstm_input).type) {
    require_float(real_input(in, lstm_input));
  }

  State start() const { return {real(output_state), real(cell_state)}; }
  Value input() const { return real(lstm_input); }
  Value from_input(Gate gate, const Value& x) const { return weighted(in_, x, input_weights[gate]); }
  Value result(const Value& y, std::size_t output) const { return from_real(y, in_.result(output)); }
  Value stored(const Value& state, Input input) const { return from_real(state, in_.encoding(input)); }

  Value gate(Gate gate, const Value& from_input, const State& state) const {
    Value sum = from_input + weighted(in_, state.output, recurrent_weights[gate]);
    if (gate != cell_gate && in_.has(peephole_of(gate))) sum = sum + real(peephole_of(gate)) * state.cell;
    if (in_.has(norm_weights[gate]))
      sum = normalize({Normalize::standardize, 1e-8F}, sum, 1) * real(norm_weights[gate]);
    sum = sum + real(biases[gate]);
    return gate == cell_gate ? recurrent_activation(in_, sum) : sigmoid(sum);
  }

  Value cell(const std::optional<Value>& input, const Value& forget, const Value& candidate,
             const Value& old) const {
    return clipped(forget * old + (input ? *input : 1 - forget) * candidate, "cell_clip");
  }

  Value output(const Value& gate, const Value& cell) const {
    Value hidden = gate * recurrent_activation(in_, cell);
    if (!in_.has(projection_weights)) return hidden;
    const Value y = weighted(in_, hidden, projection_weights);
    return clipped(in_.has(projection_bias) ? y + real(projection_bias) : y, "projection_clip");
  }

 private:
  Value real(Input input) const { return cast(real_input(in_, input), type_); }

  Value clipped(const Value& x, std::string_view attribute) const {
    const float limit = in_.real(attribute, 0);
    return limit > 0 ? clamp(x, -limit, limit) : x;
  }

  const Call& in_;
  DataType type_;
};

/// int8 inputs, outputs and weights, with gates in Q3.12 and a cell state of int16. The quantised states are
/// held as int32.
class IntegerCell {
 public:
  explicit IntegerCell(const Call& in)
      : in_(in),
        inner_scales_(in.required<std::vector<float>>("inner_scales")),
        cell_power_(std::ilogb(in.encoding(cell_state).scale() * 1.001F)),
        squash_(in.builder(), std::clamp(15 + cell_power_, 0, 6)) {
    if (inner_scales_.size() != 5 || in[lstm_input].type != int8 || in[cell_state].type != int16 ||
        cell_power_ < -15 || cell_power_ > -9) {
      fail<UnsupportedError>(
          "this form of quantised LSTM is not supported: it needs an int8 input, 5 intermediate tensors, and "
          "an int16 cell state with a scale from 2^-15 to 2^-9");
    }
  }

  State start() const { return {cast(in_[output_state], int32), cast(in_[cell_state], int32)}; }
  Value result(const Value& y, std::size_t /*output*/) const { return cast(y, in_[lstm_input].type); }

  Value input() const { return in_[lstm_input]; }
  Value stored(const Value& state, Input input) const { return cast(state, in_[input].type); }

  Value from_input(Gate gate, const Value& x) const {
    Value sums =
        times_transposed(to_centered(x, in_.encoding(lstm_input)), to_centered(in_, input_weights[gate]));
    if (!in_.has(norm_weights[gate])) sums = sums + in_[biases[gate]];
    return saturated(scaled(sums, scale(input_weights[gate]) * scale(lstm_input) / sum_scale(gate)));
  }

  Value gate(Gate gate, const Value& from_input, const State& state) const {
    const Value recurrent = times_transposed(to_centered(state.output, in_.encoding(output_state)),
                                             to_centered(in_, recurrent_weights[gate]));
    Value sum = saturated(from_input + scaled(recurrent, scale(recurrent_weights[gate]) *
                                                             scale(output_state) / sum_scale(gate)));
    if (gate != cell_gate && in_.has(peephole_of(gate))) {
      sum = saturated(sum + scaled(to_centered(in_, peephole_of(gate)) * state.cell,
                                   std::ldexp(scale(peephole_of(gate)), cell_power_) / sum_scale(gate)));
    }
    return squash_.of_gate(gate, in_.has(norm_weights[gate]) ? normalized(gate, sum) : sum);
  }

  Value cell(const std::optional<Value>& input, const Value& forget, const Value& candidate,
             const Value& old) const {
    const Value sum = rounding_shift(forget * old, 15) +
                      rounding_shift((input ? *input : 32767 - forget) * candidate, 30 + cell_power_);
    return clipped(saturated(sum), "cell_clip", scale(cell_state));
  }

  Value output(const Value& gate, const Value& cell) const {
    const Value centered = scaled(gate * squash_.of_cell(cell), 0x1p-30F / hidden_scale());
    const auto zero_point = static_cast<double>(in_.integer("hidden_zero_point", 0));
    if (!in_.has(projection_weights)) return clamp(centered + zero_point, -128, 127);
    Value sums = times_transposed(clamp(centered - zero_point, -128, 127) + zero_point,
                                  to_centered(in_, projection_weights));
    if (in_.has(projection_bias)) sums = sums + in_[projection_bias];
    const Value quantized =
        from_centered(scaled(sums, scale(projection_weights) * hidden_scale() / scale(output_state)),
                      in_.encoding(output_state));
    return clipped(cast(quantized, int32), "projection_clip", in_.result().scale());
  }

 private:
  float scale(Input input) const { return in_.encoding(input).scale(); }
  /// The inner scales are those of the four gates' sums, then that of the hidden state.
  float hidden_scale() const { return inner_scales_[4]; }
  float sum_scale(Gate gate) const {
    return in_.has(norm_weights[forget_gate]) ? inner_scales_[gate] : 0x1p-12F;
  }
  Value scaled(const Value& x, float ratio) const { return rescale(in_, x, Multiplier::of(ratio)); }

  Value clipped(const Value& quantized, std::string_view attribute, float unit) const {
    const double limit =
        std::floor(std::min(in_.real(attribute, 0) / unit, attribute == "cell_clip" ? 32767.0F : 127.0F));
    return limit > 0 ? clamp(quantized, -limit, limit) : quantized;
  }

  Value normalized(Gate gate, const Value& x) const {
    const auto count = static_cast<double>(x.size(1));
    const Value wide = cast(x, int64);
    const Value center = reduce(Fn::add, wide, {1}) * 1024 / count;
    const Value variance = cast(
        (reduce(Fn::add, wide * wide, {1}) * std::floor(0x1p20 / count) - center * center) / 0x1p20, int32);
    const float unit = scale(norm_weights[gate]);
    const Scaled inverse = inverse_sqrt(where(variance > 0, variance, like(x, std::max(10000 * unit, 1.0F))));
    const Value y = rescale(in_, x * 1024 - cast(center, int32), inverse.mantissa, inverse.exponent) *
                        to_centered(in_, norm_weights[gate]) +
                    in_[biases[gate]];
    return saturated(scaled(rounding_shift(y, 10), unit * 4096));
  }

  const Call& in_;
  std::vector<float> inner_scales_;
  int cell_power_;
  Squashing squash_;
};

/// Its first state, with the whole shapes.
template <class Cell>
State first_state(const Call& in, const Cell& cell, Index batch) {
  const Value& recurrence = in[recurrent_weights[forget_gate]];
  require_rank(recurrence, 2, 2);
  const State given = cell.start();
  return {broadcast_to(given.output, {batch, recurrence.size(1)}),
          broadcast_to(given.cell, {batch, recurrence.size(0)})};
}

/// The state after each step of [steps, batch, size].
template <class Cell>
std::vector<State> unrolled(const Call& in, const Cell& cell, const Value& steps, State state) {
  const bool has_input_gate = in.has(input_weights[input_gate]);
  std::array<Value, 4> from_input;
  for (const Gate gate : {input_gate, forget_gate, cell_gate, output_gate}) {
    if (gate != input_gate || has_input_gate) from_input[gate] = cell.from_input(gate, steps);
  }
  std::vector<State> states;
  for (Index time = 0; time < steps.size(0); ++time) {
    const auto gate = [&](Gate which) {
      return state.gates.emplace_back(
          cell.gate(which, squeeze(slice(from_input[which], 0, time, 1), {0}), state));
    };
    state.gates.clear();
    const std::optional<Value> input = has_input_gate ? std::optional(gate(input_gate)) : std::nullopt;
    const Value candidate = gate(cell_gate);
    state.cell = cell.cell(input, gate(forget_gate), candidate, state.cell);
    state.output = cell.output(gate(output_gate), state.cell);
    states.push_back(state);
  }
  return states;
}

Outputs lstm_layer(const Call& in) {
  enum Output : std::uint8_t { scratch, next_output_state, next_cell_state, output };
  const RealCell cell(in);
  require_rank(in[lstm_input], 2, 2);
  const State state =
      unrolled(in, cell, unsqueeze(cell.input(), 0), first_state(in, cell, in[lstm_input].size(0)))[0];
  return {{cell.result(concat(state.gates, 1), scratch), cell.result(state.output, next_output_state),
           cell.result(state.cell, next_cell_state), cell.result(state.output, output)}};
}

/// Gives the outputs, and then the two states.
template <class Cell>
Outputs over_sequence(const Call& in) {
  const Cell cell(in);
  const Value x = cell.input();
  require_rank(x, 2, 3);
  const State first = first_state(in, cell, x.size(x.rank() == 3 && in.flag("time_major") ? 1 : 0));
  const auto unroll = [&](const Value& piece, const Value&, const std::vector<Value>& before) {
    const std::vector<State> states = unrolled(in, cell, piece, {before[0], before[1]});
    std::vector<Value> outputs;
    outputs.reserve(states.size());
    for (const State& state : states) outputs.push_back(unsqueeze(cell.result(state.output, 0), 0));
    return Steps{{states.back().output, states.back().cell}, concat(outputs, 0)};
  };
  const auto [last, outputs] = over_input(in, x, {first.output, first.cell}, unroll);
  return {{outputs, cell.stored(last[0], output_state), cell.stored(last[1], cell_state)}};
}

Outputs sequence_lstm(const Call& in) {
  if (in.flag("diagonal"))
    fail<UnsupportedError>("diagonal recurrent weights are not supported, only full matrices");
  return in.encoding(lstm_input).is_quantized() ? over_sequence<IntegerCell>(in)
                                                : over_sequence<RealCell>(in);
}

/// The uint8 form. `sums` is [batch, gate, cell] in the order of `Gate`, and the result is the cell state and
/// the output.
std::pair<Value, Value> uint8_step(const Call& in, const Value& sums, float sum_scale, Input cell_input) {
  constexpr FixedPoint narrow{16};
  const Encoding bytes{uint8, {{0x1p-7F}, {128}}};
  if (in[lstm_input].type != uint8 ||
      !mean_the_same(in.encoding(lstm_input).quantization, bytes.quantization) ||
      in[cell_input].type != int16 || in.encoding(cell_input).scale() != 0x1p-11F) {
    fail<ModelError>(
        "this LSTM needs a uint8 input with the scale 1/128 and the zero point 128, and an int16 cell state "
        "with the scale 2^-11, but its input is {} with {}, and its cell state is {} with {}",
        name_of(in[lstm_input].type), describe(in.encoding(lstm_input).quantization),
        name_of(in[cell_input].type), describe(in.encoding(cell_input).quantization));
  }
  const Squashing squash(in.builder(), 3);
  const Value in_q12 = saturated(rescale(in, sums, Multiplier::of(4096 * sum_scale)));
  const auto gate = [&](Gate which) {
    return squash.of_gate(which, squeeze(slice(in_q12, 1, which, 1), {1}));
  };
  const Value cell = saturated(rounding_shift(narrow.multiply(gate(input_gate), gate(cell_gate)), 4) +
                               narrow.multiply(gate(forget_gate), cast(in[cell_input], int32)));
  const Value output = narrow.multiply(gate(output_gate), squash.of_cell(narrow.saturating_shift(cell, 1)));
  return {cast(cell, int16), from_centered(rounding_shift(output, 8), bytes)};
}

Outputs quantized_lstm(const Call& in) {
  // The input and the weights lie where the other LSTMs have them, but these do not.
  constexpr Input cell_input{1, "cell_state"};
  constexpr Input output_input{2, "output_state"};
  constexpr GateInputs bias_inputs{
      {{11, "input_gate_bias"}, {12, "forget_gate_bias"}, {13, "cell_gate_bias"}, {14, "output_gate_bias"}}};
  const Encoding shared = in.encoding(input_weights[input_gate]);
  std::vector<Value> sums;
  for (const Gate gate : {input_gate, forget_gate, cell_gate, output_gate}) {
    for (const Input weights : {input_weights[gate], recurrent_weights[gate]}) {
      if (mean_the_same(in.encoding(weights).quantization, shared.quantization)) continue;
      fail<ModelError>("all the weights must share {}, but {} has {}", describe(shared.quantization),
                       weights.label(), describe(in.encoding(weights).quantization));
    }
    const Value recurrent =
        times_transposed(cast(in[output_input], int32) - 128, to_centered(in, recurrent_weights[gate]));
    sums.push_back(
        unsqueeze(times_transposed(to_centered(in, lstm_input), to_centered(in, input_weights[gate])) +
                      recurrent + in[bias_inputs[gate]],
                  1));
  }
  const auto [cell, output] = uint8_step(in, concat(sums, 1), shared.scale() / 128, cell_input);
  return {{cell, output}};
}

/// TFLite's basic kernel, which packs all the gates' weights into one matrix. It gives the output and the
/// cell state.
Outputs basic_lstm(const Call& in) {
  constexpr Input weights_input{2, "weights"};
  constexpr Input bias_input{3, "bias"};
  constexpr Input cell_input{4, "cell_state"};
  const bool quantized = in.encoding(lstm_input).is_quantized();
  const Value both = concat({in[lstm_input], in[output_state]}, -1);
  require_rank(both, 2, 2);
  const Value packed = (quantized ? times_transposed(cast(both, int32) - 128, to_centered(in, weights_input))
                                  : times_transposed(both, in[weights_input])) +
                       in[bias_input];
  const Value by_gate = reshape(packed, {packed.size(0), 4, packed.size(1) / 4});
  // The matrix has the cell gate before the forget gate.
  const Value sums = gather(by_gate, in.builder().integers({0, 2, 1, 3}), 1);
  if (quantized) {
    const auto [cell, output] = uint8_step(in, sums, in.encoding(bias_input).scale(), cell_input);
    return {{output, cell}};
  }
  const auto sum = [&](Gate gate) { return squeeze(slice(sums, 1, gate, 1), {1}); };
  const Value cell =
      sigmoid(sum(input_gate)) * tanh(sum(cell_gate)) + sigmoid(sum(forget_gate)) * in[cell_input];
  return {{sigmoid(sum(output_gate)) * tanh(cell), cell}};
}

constexpr OpRow lstm_rows[] = {
    {"armnn.Lstm", 3, 24, "activation cell_clip projection_clip", lstm_layer},
    {"armnn.QuantizedLstm", 15, 15, "", quantized_lstm},
    {"tflite.Lstm", 3, 24,
     "activation asymmetric backwards cell_clip diagonal dynamic_range hidden_zero_point inner_scales "
     "projection_clip time_major",
     sequence_lstm},
    {"tflite.BasicLstm", 5, 5, "", basic_lstm},
};

}  // namespace

std::span<const OpRow> lstm_layers() { return lstm_rows; }

}  // namespace anygpu::detail
