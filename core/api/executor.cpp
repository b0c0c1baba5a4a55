#include "api/executor.hpp"

#include "anygpu/error.hpp"
#include "api/inputs.hpp"
#include "runtime/report.hpp"
#include "runtime/run_listener.hpp"

namespace anygpu::detail {

Executor::Executor(const Model& model, const std::vector<BackendPtr>& backends, const SessionOptions& options,
                   bool optimize)
    : declared_nodes_(model.nodes),
      model_(model),
      absorbed_(simplify(model_, optimize)),
      preferred_(backends[0]),
      programs_(backends, options, optimize),
      interpreter_(programs_, options.max_loop_iterations) {
  if (options.single_rounding) round_once(model_);
  if (RunListener* listener = active_run_listener())
    listener->note_folded(declared_nodes_, model_, absorbed_);
}

std::lock_guard<os::ForkAwareMutex> Executor::take_turn() {
  if (!mutex_.lock_unless_orphaned()) {
    throw Error(
        "another thread was running this session when the process was made by fork; make a new session here");
  }
  return {mutex_, std::adopt_lock};
}

std::vector<RunValue> Executor::arguments(const NamedData& inputs) const {
  check_inputs(model_.inputs, inputs);
  std::vector<RunValue> values;
  values.reserve(model_.inputs.size());
  for (const Port& port : model_.inputs) values.push_back(from_public(inputs.at(port.name)));
  return values;
}

std::vector<Data> Executor::run(const NamedData& inputs) {
  const auto turn = take_turn();
  try {
    std::vector<Data> outputs;
    for (const RunValue& value : interpreter_.call(model_, arguments(inputs))) {
      const Quantization& meaning = model_.outputs[outputs.size()].quantization;
      outputs.push_back(meaning.scales.empty() ? to_public(value)
                                               : tensor_of(std::get<Datum>(value)).quantized(meaning));
    }
    return outputs;
  } catch (const ModelError&) {
    check_symbols_agree(model_.inputs, inputs);
    throw;
  }
}

std::vector<Placement> Executor::placement(const NamedData& inputs) {
  PlacementReport report(model_);
  visit_plans(inputs,
              [&](const Model& model, const Plan& plan) { report.add(model, plan, programs_.targets()); });
  return report.for_nodes(declared_nodes_, absorbed_);
}

void Executor::visit_plans(const NamedData& inputs, const Interpreter::Observer& observer) {
  const auto turn = take_turn();
  interpreter_.visit_plans(model_, arguments(inputs), observer);
}

void Executor::check_support(const std::vector<TensorType>& inputs) {
  SegmentStart start(model_);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    start.live[model_.input_values[i]] = {inputs[i].type, Layout::row_major(inputs[i].shape)};
  programs_.plan(model_, "query", start);
}

}  // namespace anygpu::detail
