#include "runtime/interpreter.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/watched_run.hpp"
#include "lower/op_table.hpp"
#include "runtime/control.hpp"

namespace anygpu::detail {

/// One call of a model: its live values, and how far it has got.
class Interpreter::Frame {
 public:
  Frame(const Model& model, std::vector<RunValue> arguments, const InPlaceCall* in_place,
        const Destinations* destinations)
      : model_(model), in_place_(in_place), destinations_(destinations), start_(model) {
    if (arguments.size() != model.input_values.size()) {
      fail<ModelError>("the subgraph is given {} inputs, but declares {}", arguments.size(),
                       model.input_values.size());
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) set(model.input_values[i], std::move(arguments[i]));
    if (in_place) start_.in_place = &in_place->caches;
  }

  const SegmentStart& start() const { return start_; }

  RunValue operator[](ValueId id) const {
    return model_.constants[id] ? Datum::of(model_.constants[id]) : values_.at(id);
  }

  void run_control_node(Interpreter& interpreter) {
    const Node& node = model_.nodes[start_.node];
    std::vector<std::optional<RunValue>> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      inputs.push_back(id == no_value ? std::nullopt : std::optional((*this)[id]));
    try {
      std::vector<RunValue> outputs = run_control({interpreter, node, inputs});
      if (outputs.size() < node.outputs.size())
        fail<ModelError>("the node lists {} outputs, but produces only {}", node.outputs.size(),
                         outputs.size());
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] != no_value) set(node.outputs[i], std::move(outputs[i]));
      }
    } catch (const Error&) {
      rethrow_within(node.label());
    }
    move_to(start_.node + 1);
  }

  /// Keeps the segment's results, and moves on to what follows it.
  void run_segment(ProgramCache& programs, ProgramCache::Entry& entry) {
    const Segment& segment = entry.segment;
    if (segment.pause && segment.pause->trips > 0) return run_trips(programs, entry, *segment.pause);
    const auto result = run(programs, entry);
    for (const auto& [id, view] : segment.results) set(id, result(view));
    if (segment.needed != no_value) set(segment.needed, datum(segment.needed).downloaded());
    if (segment.end != start_.node || segment.needed != no_value) move_to(segment.end);
    if (const std::optional<Segment::Paused>& pause = segment.pause) {
      Sequence values;
      for (const View& view : pause->values) values.push_back(result(view).in_buffer());
      add_answer(pause->number ? result(*pause->number).integer() : 0, std::move(values));
    }
  }

 private:
  /// Finds the results of a run by their views.
  struct Results {
    const Function& function;
    std::map<StorageId, BufferPtr> buffers;

    Datum operator()(const View& view) const {
      const ConstantPtr& constant = function.storages[view.storage].constant;
      return {{view.type, view.layout, constant}, constant ? nullptr : buffers.at(view.storage)};
    }
  };

  const Datum& datum(ValueId id) const { return std::get<Datum>(values_.at(id)); }

  void set(ValueId id, RunValue value) {
    if (const auto* tensor = std::get_if<Datum>(&value)) start_.live.insert_or_assign(id, *tensor);
    values_[id] = std::move(value);
  }

  void move_to(std::size_t node) {
    start_.node = node;
    start_.answers.clear();
    const auto is_dead = [&](const auto& entry) {
      return entry.first >= std::ssize(start_.last_uses) || start_.last_uses[entry.first] < node;
    };
    std::erase_if(values_, is_dead);
    std::erase_if(start_.live, is_dead);
  }

  void add_answer(Index number, Sequence values) {
    auto id = static_cast<ValueId>(model_.constants.size());
    for (const Answer& earlier : start_.answers) id += static_cast<ValueId>(earlier.values.size());
    Answer& answer = start_.answers.emplace_back(number);
    for (Datum& value : values) set(answer.values.emplace_back(id++), std::move(value));
  }

  Results run(ProgramCache& programs, ProgramCache::Entry& entry) const {
    std::vector<BufferPtr> inputs;
    inputs.reserve(entry.segment.inputs.size());
    for (const ValueId id : entry.segment.inputs)
      inputs.push_back(id == no_value ? nullptr : datum(id).buffer);
    if (in_place_) in_place_->bind(entry.segment, inputs);
    Program::Ports ports{inputs};
    const bool fills_all = destinations_ && add_destinations(entry, ports);
    const bool may_enqueue =
        fills_all && destinations_->may_enqueue && entry.segment.end == model_.nodes.size();
    return {entry.plan.function, programs.run(model_, entry, std::move(ports), may_enqueue)};
  }

  /// Returns whether the segment fills them all.
  bool add_destinations(const ProgramCache::Entry& entry, Program::Ports& ports) const {
    const std::vector<StorageId>& outputs = entry.plan.function.outputs;
    ports.outputs.resize(outputs.size());
    std::size_t added = 0;
    for (const auto& [id, tensor] : destinations_->tensors) {
      const auto result = entry.segment.results.find(id);
      if (result == entry.segment.results.end()) continue;
      const View& view = result->second;
      const auto position = std::ranges::find(outputs, view.storage) - outputs.begin();
      if (position == std::ssize(outputs) || ports.outputs[position] || view.type != tensor.type ||
          view.shape() != tensor.layout.shape)
        continue;
      ports.outputs[position] = tensor.buffer;
      ++added;
    }
    return added == model_.output_values.size();
  }

  void run_trips(ProgramCache& programs, ProgramCache::Entry& entry, const Segment::Paused& pause) {
    for (const ValueId id : entry.segment.inputs) set(id, programs.on_device(datum(id)));
    const std::vector<ValueId> carried = start_.answers.back().values;
    std::vector<Stack> stacks(pause.values.size() - carried.size());
    for (Index trip = 0; trip < pause.trips; ++trip) {
      const auto result = run(programs, entry);
      for (std::size_t i = 0; i < carried.size(); ++i) set(carried[i], result(pause.values[i]).in_buffer());
      for (std::size_t i = 0; i < stacks.size(); ++i)
        stacks[i].push(result(pause.values[carried.size() + i]));
    }
    Sequence values;
    for (const ValueId id : carried) values.push_back(datum(id));
    for (const Stack& stack : stacks) values.push_back(stack.stacked());
    add_answer(0, std::move(values));
  }

  const Model& model_;
  const InPlaceCall* in_place_;
  const Destinations* destinations_;
  std::map<ValueId, RunValue> values_;
  SegmentStart start_;
};

std::vector<RunValue> Interpreter::walk(const Model& model, const ModelName& name,
                                        std::vector<RunValue> arguments, bool skip_last,
                                        const InPlaceCall* in_place, const Destinations* destinations) {
  check_cancelled();
  Frame frame(model, std::move(arguments), in_place, destinations);
  while (frame.start().node < model.nodes.size()) {
    if (!find_op(model.nodes[frame.start().node].kind).lower) {
      frame.run_control_node(*this);
      continue;
    }
    ProgramCache::Entry& entry = programs_.plan(model, name, frame.start());
    if (observer_) observer_(model, entry.plan);
    if (skip_last && entry.segment.end == model.nodes.size()) return {};
    try {
      frame.run_segment(programs_, entry);
    } catch (const CompileError& error) {
      if (!programs_.recover_from(error)) throw;
    }
  }
  std::vector<RunValue> outputs;
  outputs.reserve(model.output_values.size());
  for (const ValueId id : model.output_values) outputs.push_back(frame[id]);
  return outputs;
}

std::vector<RunValue> Interpreter::call(const Model& model, std::vector<RunValue> arguments,
                                        const InPlaceCall* in_place, const Destinations* destinations) {
  return walk(model, {&model, 0}, std::move(arguments), false, in_place, destinations);
}

void Interpreter::visit_plans(const Model& model, std::vector<RunValue> arguments, const Observer& observer) {
  // A copy, so that this draws no random numbers from the session's stream.
  Interpreter dry_run = *this;
  dry_run.observer_ = observer;
  dry_run.walk(model, {&model, 0}, std::move(arguments), true);
}

Sequence Interpreter::call_op(const Node& owner, Node op, const Sequence& inputs, std::size_t outputs) {
  Model model;
  op.name = owner.name;
  for (std::size_t i = 0; i < inputs.size(); ++i) op.inputs.push_back(model.add_value());
  for (std::size_t i = 0; i < outputs; ++i) op.outputs.push_back(model.add_value());
  model.input_values = op.inputs;
  model.output_values = op.outputs;
  model.nodes = {std::move(op)};

  Sequence results;
  for (RunValue& result : walk(model, {&owner, outputs}, {inputs.begin(), inputs.end()}, false)) {
    results.push_back(std::get<Datum>(std::move(result)));
  }
  return results;
}

}  // namespace anygpu::detail
