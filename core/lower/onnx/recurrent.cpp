// LSTM, GRU and RNN. The inputs of many time steps go through one matmul.
#include <algorithm>
#include <cctype>
#include <functional>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

using Activation = std::function<Value(const Value&)>;

struct ActivationRow {
  std::string_view name;
  int parameters;
  float alpha;
  float beta;
  Value (*function)(const Value&, double alpha, double beta);
};

constexpr ActivationRow activation_rows[] = {
    {"relu", 0, 0, 0, [](const Value& x, double, double) { return at_least(x, 0); }},
    {"tanh", 0, 0, 0, [](const Value& x, double, double) { return tanh(x); }},
    {"sigmoid", 0, 0, 0, [](const Value& x, double, double) { return sigmoid(x); }},
    {"softsign", 0, 0, 0, [](const Value& x, double, double) { return x / (abs(x) + 1); }},
    {"softplus", 0, 0, 0, [](const Value& x, double, double) { return softplus(x); }},
    {"leakyrelu", 1, 0.01F, 0, [](const Value& x, double a, double) { return where(x < 0, x * a, x); }},
    {"thresholdedrelu", 1, 1, 0,
     [](const Value& x, double a, double) { return where(x > a, x, like(x, 0)); }},
    {"elu", 1, 1, 0, [](const Value& x, double a, double) { return elu(x, a); }},
    {"affine", 2, 1, 0, [](const Value& x, double a, double b) { return x * a + b; }},
    {"scaledtanh", 2, 1, 1, [](const Value& x, double a, double b) { return tanh(x * b) * a; }},
    {"hardsigmoid", 2, 0.2F, 0.5F, [](const Value& x, double a, double b) { return hard_sigmoid(x, a, b); }},
};

/// Those of all the directions, in order. Each that has parameters takes the next ones of the two lists.
std::vector<Activation> activations_of(const Call& in, std::vector<std::string> defaults, Index directions) {
  const std::vector<std::string> one_direction = defaults;
  if (directions == 2) defaults.insert(defaults.end(), one_direction.begin(), one_direction.end());
  const std::vector<std::string> names = in.node().get("activations", defaults);
  if (names.size() < defaults.size())
    fail<ModelError>("expected {} names in 'activations', found {}", defaults.size(), names.size());

  std::array<std::size_t, 2> used{};
  const auto next = [&](std::size_t which, float fallback) {
    const auto list =
        in.node().get<std::vector<float>>(which == 0 ? "activation_alpha" : "activation_beta", {});
    return used[which] < list.size() ? list[used[which]++] : fallback;
  };
  std::vector<Activation> activations;
  for (std::string name : names) {
    std::ranges::transform(name, name.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const auto* row = std::ranges::find(activation_rows, name, &ActivationRow::name);
    if (row == std::end(activation_rows))
      fail<UnsupportedError>(
          "the activation '{}' is not supported; those that ONNX defines are Relu, Tanh, Sigmoid, Softsign, "
          "Softplus, LeakyRelu, ThresholdedRelu, Elu, Affine, ScaledTanh and HardSigmoid",
          name);
    const float alpha = row->parameters > 0 ? next(0, row->alpha) : 0;
    const float beta = row->parameters > 1 ? next(1, row->beta) : 0;
    activations.emplace_back([=](const Value& x) { return row->function(x, alpha, beta); });
  }
  return activations;
}

/// Positions in a direction's list of activations. ONNX calls them f, g and h.
constexpr std::size_t gate_activation = 0;
constexpr std::size_t candidate_activation = 1;
constexpr std::size_t output_activation = 2;

/// What one direction's step needs.
struct Cell {
  const Call& in;
  Index size;
  Value recurrence;  ///< [size, gates * size]
  Value recurrent_bias;
  std::optional<Value> peepholes;
  std::span<const Activation> activations;

  Value gate(const Value& all, Index which, Index count = 1) const {
    return slice(all, -1, which * size, count * size);
  }

  Value activate(std::size_t which, const Value& x) const {
    const auto* clip = in.node().find<float>("clip");
    return activations[which](clip ? clamp(x, -*clip, *clip) : x);
  }

  Value recurrent(const Value& state, Index which, Index count) const {
    return matmul(state, gate(recurrence, which, count)) + gate(recurrent_bias, which, count);
  }
};

/// The hidden state first, then any other.
using State = std::vector<Value>;

State rnn_step(const Cell& cell, const Value& input, const State& state) {
  const Value& hidden = state[0];
  return {cell.activate(gate_activation, input + cell.recurrent(hidden, 0, 1))};
}

State gru_step(const Cell& cell, const Value& input, const State& state) {
  enum Gate : std::uint8_t { update_gate, reset_gate, hidden_gate };
  const Value& hidden = state[0];
  // The first two gates are computed together.
  const Value gates = cell.activate(
      gate_activation, cell.gate(input, update_gate, 2) + cell.recurrent(hidden, update_gate, 2));
  const Value update = cell.gate(gates, update_gate);
  const Value reset = cell.gate(gates, reset_gate);
  const Value memory = cell.in.flag("linear_before_reset") ? reset * cell.recurrent(hidden, hidden_gate, 1)
                                                           : cell.recurrent(reset * hidden, hidden_gate, 1);
  return {(1 - update) * cell.activate(candidate_activation, cell.gate(input, hidden_gate) + memory) +
          update * hidden};
}

State lstm_step(const Cell& cell, const Value& input, const State& state) {
  enum Gate : std::uint8_t { input_gate, output_gate, forget_gate, cell_gate, gate_count };
  const Value& hidden = state[0];
  const Value& old_memory = state[1];
  const Value sums = input + cell.recurrent(hidden, 0, gate_count);
  const auto gate = [&](Gate which, const Value& memory) {
    return cell.activate(gate_activation,
                         cell.peepholes ? cell.gate(sums, which) + cell.gate(*cell.peepholes, which) * memory
                                        : cell.gate(sums, which));
  };
  const Value admit = gate(input_gate, old_memory);
  const Value keep = cell.in.flag("input_forget") ? 1 - admit : gate(forget_gate, old_memory);
  const Value memory =
      keep * old_memory + admit * cell.activate(candidate_activation, cell.gate(sums, cell_gate));
  return {gate(output_gate, memory) * cell.activations[output_activation](memory), memory};
}

struct Family {
  Index gates;
  std::size_t states;
  std::vector<std::string> activations;
  State (*step)(const Cell&, const Value&, const State&);
};

class Unrolling {
 public:
  Unrolling(const Call& in, Family family)
      : in_(in),
        family_(std::move(family)),
        direction_(in.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(direction_ == "bidirectional" ? 2 : 1),
        x_(time_major(x_input)),
        size_(in.integer("hidden_size", in[recurrence_input].rank() == 3 ? in[recurrence_input].size(2) : 0)),
        activations_(activations_of(in, family_.activations, directions_)) {}

  Outputs lower() const {
    std::vector<std::vector<Value>> parts(1 + family_.states);
    for (Index direction = 0; direction < directions_; ++direction) {
      const std::vector<Value> results = unroll(direction);
      for (std::size_t i = 0; i < parts.size(); ++i) parts[i].push_back(unsqueeze(results[i], -3));
    }
    std::vector<Value> outputs;
    outputs.reserve(parts.size());
    for (const std::vector<Value>& part : parts)
      outputs.push_back(in_.flag("layout") ? move_axis(concat(part, -3), -2, 0) : concat(part, -3));
    return outputs;
  }

 private:
  static constexpr Input x_input{0, "X"};
  static constexpr Input weights_input{1, "W"};
  static constexpr Input recurrence_input{2, "R"};
  static constexpr Input bias_input{3, "B"};
  static constexpr Input lengths_input{4, "sequence_lens"};
  static constexpr std::array state_inputs{Input{5, "initial_h"}, Input{6, "initial_c"}};
  static constexpr Input peepholes_input{7, "P"};

  Value time_major(Input input) const {
    require_rank(in_[input], 3, 3);
    return in_.flag("layout") ? permute(in_[input], {1, 0, 2}) : in_[input];
  }

  /// One direction's part of an input, or zeros if the input is left out.
  Value part_of(Input input, Index direction, const Shape& shape) const {
    if (!in_.has(input)) return broadcast_to(like(x_, 0), shape);
    const bool is_state = std::ranges::count(state_inputs, input.position, &Input::position) > 0;
    const Value all = is_state ? time_major(input) : in_[input];
    if (all.shape() != joined({directions_}, shape)) {
      fail<ModelError>("expected the shape {} for {}, found {}", describe(joined({directions_}, shape)),
                       input.label(), describe(all.shape()));
    }
    return squeeze(slice(all, 0, direction, 1), {0});
  }

  /// The hidden state of every step, then the last states.
  std::vector<Value> unroll(Index direction) const {
    const Index width = family_.gates * size_;
    const Value bias = part_of(bias_input, direction, {2 * width});
    const Value weights = permute(part_of(weights_input, direction, {width, x_.size(2)}), {1, 0});
    // A constant is packed at upload. Anything else would be copied again in each step.
    const Value recurrence = permute(part_of(recurrence_input, direction, {width, size_}), {1, 0});
    const Cell cell{in_,
                    size_,
                    in_.builder().is_constant(recurrence) ? recurrence : row_major(recurrence),
                    slice(bias, 0, width, width),
                    in_.has(peepholes_input) ? std::optional(part_of(peepholes_input, direction, {3 * size_}))
                                             : std::nullopt,
                    std::span(activations_).subspan(direction * family_.activations.size())};
    State state;
    for (std::size_t i = 0; i < family_.states; ++i)
      state.push_back(part_of(state_inputs[i], direction, {x_.size(1), size_}));

    const Value zero = like(x_, 0);
    std::optional<Value> lengths;
    if (in_.has(lengths_input))
      lengths = checked_indices(reshape(in_[lengths_input], {x_.size(1), 1}), x_.size(0) + 1);
    const auto unroll_piece = [&](const Value& piece, const Value& times, State now) {
      const Value inputs = matmul(piece, weights) + slice(bias, 0, 0, width);
      std::vector history{broadcast_to(zero, {0, x_.size(1), size_})};
      for (Index i = 0; i < piece.size(0); ++i) {
        const State next = family_.step(cell, squeeze(slice(inputs, 0, i, 1), {0}), now);
        // Past its length, a sequence keeps its state and gives zeros.
        const auto if_running = [&](const Value& value, const Value& other) {
          return lengths ? where(slice(times, 0, i, 1) < *lengths, value, other) : value;
        };
        history.push_back(unsqueeze(if_running(next[0], zero), 0));
        std::ranges::transform(next, now, now.begin(), if_running);
      }
      return Steps{now, concat(history, 0)};
    };
    auto [results, history] = over_time(x_, direction == 1 || direction_ == "reverse", state, unroll_piece);
    for (Value& last : results) last = lengths ? where(*lengths > 0, last, zero) : last;
    results.insert(results.begin(), history);
    return results;
  }

  const Call& in_;
  Family family_;
  std::string_view direction_;
  Index directions_;
  Value x_;
  Index size_;
  std::vector<Activation> activations_;
};

#define ANYGPU_RECURRENT_ATTRIBUTES \
  "activation_alpha activation_beta activations clip direction hidden_size layout"

constexpr OpRow recurrent_rows[] = {
    {"RNN", 3, 6, ANYGPU_RECURRENT_ATTRIBUTES,
     [](const Call& in) { return Unrolling(in, {1, 1, {"Tanh"}, rnn_step}).lower(); }},
    {"GRU", 3, 6, ANYGPU_RECURRENT_ATTRIBUTES " linear_before_reset",
     [](const Call& in) { return Unrolling(in, {3, 1, {"Sigmoid", "Tanh"}, gru_step}).lower(); }},
    {"LSTM", 3, 8, ANYGPU_RECURRENT_ATTRIBUTES " input_forget",
     [](const Call& in) { return Unrolling(in, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, lstm_step}).lower(); }},
};

}  // namespace

std::span<const OpRow> recurrent_ops() { return recurrent_rows; }

}  // namespace anygpu::detail
