// The ops that call subgraphs.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/movement.hpp"
#include "runtime/control.hpp"

namespace anygpu::detail {
namespace {

/// A subgraph that is called many times. What it captures goes to the device once.
class Body {
 public:
  explicit Body(const Control& in)
      : interpreter_(in.interpreter), graph_(in.node.required<Subgraph>("body")) {
    for (std::size_t i = 0; i < graph_.captures; ++i) {
      const RunValue& captured = in.value(graph_.first_capture + i);
      const auto* tensor = std::get_if<Datum>(&captured);
      captures_.push_back(tensor ? interpreter_.on_device(*tensor) : captured);
    }
  }

  const std::vector<Port>& outputs() const { return graph_.model->outputs; }

  RunValues operator()(RunValues arguments) const {
    for (RunValue& argument : arguments) {
      // A constant would be folded on the host, and planned again for each call.
      if (auto* tensor = std::get_if<Datum>(&argument); tensor && tensor->constant)
        *tensor = tensor->in_buffer();
    }
    arguments.insert(arguments.end(), captures_.begin(), captures_.end());
    return interpreter_.call(*graph_.model, std::move(arguments));
  }

 private:
  Interpreter& interpreter_;
  const Subgraph& graph_;
  RunValues captures_;
};

/// The outputs of a body that follow its state, stacked over all its calls.
class ScanOutputs {
 public:
  ScanOutputs(const Body& body, std::size_t state_size) : ports_(body.outputs()), first_(state_size) {
    if (ports_.size() < state_size)
      fail<ModelError>("expected the body to have at least {} outputs for what it carries, found {}",
                       state_size, ports_.size());
    stacks_.resize(ports_.size() - state_size);
  }

  /// Leaves only the state.
  void take_from(RunValues& results) {
    for (std::size_t i = 0; i < stacks_.size(); ++i) stacks_[i].push(as_tensor(results[first_ + i]));
    results.resize(first_);
  }

  Sequence stacked() const {
    Sequence all;
    for (const Stack& stack : stacks_)
      all.push_back(stack.is_empty() ? none_of(ports_[first_ + all.size()]) : stack.stacked());
    return all;
  }

 private:
  /// What a body that never ran gives, as far as it declares it.
  static Datum none_of(const Port& port) {
    Shape shape{0};
    for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>()))
      shape.push_back(axis.size.value_or(0));
    return Datum::zeros(port.type.value_or(DataType::float32), shape);
  }

  const std::vector<Port>& ports_;
  std::size_t first_;
  std::vector<Stack> stacks_;
};

/// A copy on the host, with one axis moved and perhaps reversed.
Datum rearranged(const Datum& x, Index axis, Index destination, bool reverses) {
  const Index length = x.layout.size(axis);
  const Layout layout =
      (reverses ? x.layout.sliced(axis, length - 1, length, -1) : x.layout).moved(axis, destination);
  Datum result = Datum::zeros(x.type, layout.shape);
  Datum{{x.type, layout, x.constant}, x.buffer}.copy_to(result, result.layout);
  return result;
}

Datum item_of(const Datum& items, Index position) {
  return items.part(0, position, 1).reshaped(slice_of(items.layout.shape, 1, items.layout.rank()));
}

/// `operands` are the state and then what is scanned.
RunValues scan_over(const Node& node, const Body& body, Sequence operands) {
  const Index count = node.required<Index>("num_scan_inputs");
  if (count < 1 || count > std::ssize(operands))
    fail<ModelError>("'num_scan_inputs' must be from 1 to {}, but it is {}", operands.size(), count);
  const auto setting = [&](std::string_view name, std::size_t which) {
    const auto* list = node.find<Shape>(name);
    if (list && which >= list->size())
      fail<ModelError>("'{}' is too short: it has {} entries", name, list->size());
    return list ? (*list)[which] : 0;
  };
  RunValues state(operands.begin(), operands.end() - count);
  operands.erase(operands.begin(), operands.end() - count);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] =
        rearranged(operands[i], checked_axis(setting("scan_input_axes", i), operands[i].layout.rank()), 0,
                   setting(node.opset < 9 ? "directions" : "scan_input_directions", i) != 0);
    if (operands[i].layout.size(0) != operands[0].layout.size(0))
      fail<ModelError>("the scanned inputs must be equally long, but have {} and {} steps",
                       operands[0].layout.size(0), operands[i].layout.size(0));
  }
  ScanOutputs outputs(body, state.size());
  for (Index step = 0; step < operands[0].layout.size(0); ++step) {
    for (const Datum& scanned : operands) state.emplace_back(item_of(scanned, step));
    state = body(std::move(state));
    outputs.take_from(state);
  }
  for (std::size_t i = 0; const Datum& output : outputs.stacked()) {
    state.emplace_back(rearranged(output, 0,
                                  checked_axis(setting("scan_output_axes", i), output.layout.rank()),
                                  setting("scan_output_directions", i) != 0));
    ++i;
  }
  return state;
}

/// In operator set 8, every operand and result has a batch as its first axis.
RunValues scan_each_of_batch(const Control& in, const Body& body, const Sequence& operands) {
  if (in.has(0))
    fail<UnsupportedError>("the input 'sequence_lens' is not supported; export with operator set 9 or later");
  const auto batch_of = [](const Datum& x) { return x.layout.rank() > 0 ? x.layout.size(0) : 0; };
  const Index batch = operands.empty() ? 0 : batch_of(operands[0]);
  if (batch == 0 || std::ranges::count(operands, batch, batch_of) != std::ssize(operands))
    fail<ModelError>("all the inputs must start with the same batch axis, which must not be empty");
  ScanOutputs outputs(body, 0);
  for (Index item = 0; item < batch; ++item) {
    Sequence own;
    for (const Datum& operand : operands) own.push_back(item_of(operand, item));
    RunValues results = scan_over(in.node, body, own);
    outputs.take_from(results);
  }
  const Sequence all = outputs.stacked();
  return {all.begin(), all.end()};
}

}  // namespace

RunValues run_if(const Control& in) {
  const auto& branch =
      in.node.required<Subgraph>(in.tensor(0).integer() != 0 ? "then_branch" : "else_branch");
  RunValues captures;
  for (std::size_t i = 0; i < branch.captures; ++i) captures.push_back(in.value(branch.first_capture + i));
  return in.interpreter.call(*branch.model, std::move(captures));
}

RunValues run_loop(const Control& in) {
  const Body body(in);
  const Index trips = in.has(0) ? in.tensor(0).integer() : std::numeric_limits<Index>::max();
  RunValues state{in.has(1) ? in.value(1) : scalar_in_buffer(DataType::boolean, 1)};
  for (std::size_t i = 2; i < in.node.listed_inputs(); ++i) state.push_back(in.value(i));
  ScanOutputs outputs(body, state.size());
  for (Index trip = 0; trip < trips && as_tensor(state[0]).integer() != 0; ++trip) {
    if (trip == in.interpreter.max_loop_iterations()) {
      fail<UnsupportedError>(
          "the loop has not ended after {} iterations; raise the option max_loop_iterations to let it go on",
          trip);
    }
    state.insert(state.begin(), scalar_in_buffer(DataType::int64, trip));
    state = body(std::move(state));
    outputs.take_from(state);
  }
  state.erase(state.begin());
  for (Datum& output : outputs.stacked()) state.emplace_back(std::move(output));
  return state;
}

RunValues run_scan(const Control& in) {
  const Body body(in);
  const bool has_batch = in.node.opset < 9;
  Sequence operands;
  for (std::size_t i = has_batch ? 1 : 0; i < in.node.listed_inputs(); ++i) operands.push_back(in.tensor(i));
  return has_batch ? scan_each_of_batch(in, body, operands) : scan_over(in.node, body, std::move(operands));
}

RunValues run_sequence_map(const Control& in) {
  const Body body(in);
  const std::size_t length = in.sequence().size();
  RunValues results(body.outputs().size(), Sequence());
  for (std::size_t item = 0; item < length; ++item) {
    RunValues arguments;
    for (std::size_t i = 0; i < in.node.listed_inputs(); ++i) {
      const auto* items = std::get_if<Sequence>(&in.value(i));
      if (items && items->size() != length)
        fail<InputError>("the sequences must be equally long, but have {} and {} tensors", length,
                         items->size());
      arguments.push_back(items ? (*items)[item] : in.value(i));
    }
    for (auto result = results.begin(); const RunValue& value : body(std::move(arguments)))
      std::get<Sequence>(*result++).push_back(as_tensor(value));
  }
  return results;
}

}  // namespace anygpu::detail
