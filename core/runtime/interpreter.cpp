#include "runtime/interpreter.hpp"

#include "base/cancellation.hpp"
#include "base/fail.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {

/// The live values of one call of a model.
class Interpreter::Frame {
 public:
  Frame(const Model& model, std::vector<RunValue> arguments) : model_(model) {
    if (arguments.size() != model.input_values.size()) {
      fail<ModelError>("the subgraph is given {} inputs, but declares {}", arguments.size(),
                       model.input_values.size());
    }
    for (std::size_t i = 0; i < arguments.size(); ++i)
      values_[model.input_values[i]] = std::move(arguments[i]);
  }

  RunValue operator[](ValueId id) const {
    return model_.constants[id] ? Datum::of(model_.constants[id]) : values_.at(id);
  }
  const Datum& datum(ValueId id) const { return std::get<Datum>(values_.at(id)); }
  void set(ValueId id, RunValue value) { values_[id] = std::move(value); }

  void drop_unused_from(const SegmentStart& start) {
    std::erase_if(values_, [&](const auto& entry) { return start.last_uses[entry.first] < start.node; });
  }

  std::map<ValueId, Signature> signatures() const {
    std::map<ValueId, Signature> live;
    for (const auto& [id, value] : values_) {
      if (const auto* tensor = std::get_if<Datum>(&value)) live.emplace(id, *tensor);
    }
    return live;
  }

  void run_control_node(Interpreter& interpreter, const Node& node) {
    std::vector<std::optional<RunValue>> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      inputs.push_back(id == no_value ? std::nullopt : std::optional((*this)[id]));
    try {
      std::vector<RunValue> outputs = run_control(interpreter, node, inputs);
      if (outputs.size() < node.outputs.size())
        fail<ModelError>("the node lists {} outputs, but produces only {}", node.outputs.size(),
                         outputs.size());
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] != no_value) set(node.outputs[i], std::move(outputs[i]));
      }
    } catch (const Error&) {
      rethrow_within(node.label());
    }
  }

  /// Keeps the segment's results, and moves `start` on to what follows it.
  void run_segment(ProgramCache& programs, ProgramCache::Entry& entry, SegmentStart& start,
                   const InPlaceCall* in_place) {
    const Segment& segment = entry.segment;
    std::vector<BufferPtr> inputs;
    inputs.reserve(segment.inputs.size());
    for (const ValueId id : segment.inputs) inputs.push_back(id == no_value ? nullptr : datum(id).buffer);
    if (in_place) in_place->bind(segment, inputs);
    std::map<StorageId, BufferPtr> buffers = programs.run(model_, entry, inputs);
    const auto result = [&](const View& view) {
      return Datum{{view.type, view.layout, entry.plan.function.storages[view.storage].constant},
                   buffers[view.storage]};
    };
    for (const auto& [id, view] : segment.results) set(id, result(view));
    if (segment.needed != no_value) set(segment.needed, datum(segment.needed).downloaded());
    if (segment.end != start.node || segment.needed != no_value) start.answers.clear();
    if (segment.question) start.answers.push_back(result(*segment.question).integer());
    start.node = segment.end;
  }

 private:
  const Model& model_;
  std::map<ValueId, RunValue> values_;
};

std::vector<RunValue> Interpreter::walk(const Model& model, std::string_view name,
                                        std::vector<RunValue> arguments, bool skip_last,
                                        const InPlaceCall* in_place) {
  check_cancelled();
  Frame frame(model, std::move(arguments));
  for (SegmentStart start(model); start.node < model.nodes.size();) {
    frame.drop_unused_from(start);
    if (const Node& node = model.nodes[start.node]; !find_op(node.kind).lower) {
      frame.run_control_node(*this, node);
      ++start.node;
      continue;
    }
    start.live = frame.signatures();
    if (in_place) start.in_place = &in_place->caches;
    ProgramCache::Entry& entry = programs_.plan(model, name, start);
    if (observer_) observer_(model, entry.plan);
    if (skip_last && entry.segment.end == model.nodes.size()) return {};
    try {
      frame.run_segment(programs_, entry, start, in_place);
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
                                        const InPlaceCall* in_place) {
  return walk(model, fmt::to_string(fmt::ptr(&model)), std::move(arguments), false, in_place);
}

void Interpreter::visit_plans(const Model& model, std::vector<RunValue> arguments, const Observer& observer) {
  // A copy, so that this draws no random numbers from the session's stream.
  Interpreter dry_run = *this;
  dry_run.observer_ = observer;
  dry_run.walk(model, fmt::to_string(fmt::ptr(&model)), std::move(arguments), true);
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
  for (RunValue& result :
       walk(model, fmt::format("{} {}", fmt::ptr(&owner), outputs), {inputs.begin(), inputs.end()}, false)) {
    results.push_back(std::get<Datum>(std::move(result)));
  }
  return results;
}

}  // namespace anygpu::detail
