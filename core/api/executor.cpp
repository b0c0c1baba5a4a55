#include "api/executor.hpp"

#include <algorithm>

#include "api/destinations.hpp"
#include "api/inputs.hpp"
#include "api/prompts.hpp"
#include "api/rehearsal.hpp"
#include "base/fail.hpp"
#include "lower/common/call.hpp"
#include "lower/op_table.hpp"
#include "runtime/report.hpp"
#include "runtime/run_listener.hpp"

namespace anygpu::detail {
namespace {

Model with_caches_exposed(Model model) {
  expose_own_caches(model);
  return model;
}

Model with_weights_as_inputs(Model model, const NamedData& inputs) {
  model.warnings.clear();
  for (const auto& [port, value] : std::exchange(model.overridable, {})) {
    if (!inputs.contains(port.name)) continue;
    model.constants[value] = nullptr;
    model.inputs.push_back(port);
    model.input_values.push_back(value);
  }
  return model;
}

/// The positions of the inputs, or of the outputs, that the caller sees.
std::vector<std::size_t> not_carried(std::size_t count, const std::vector<Carried>& carried,
                                     std::size_t Carried::* port) {
  std::vector<bool> is_carried(count);
  for (const Carried& each : carried) is_carried[each.*port] = true;
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_carried[i]) positions.push_back(i);
  }
  return positions;
}

}  // namespace

Executor::Executor(const Model& model, const std::vector<BackendPtr>& backends, const SessionOptions& options,
                   bool optimize)
    : declared_nodes_(model.nodes),
      model_(with_caches_exposed(model)),
      absorbed_(simplify(model_, optimize)),
      usual_carried_(usual_carried(model_)),
      has_halves_(options.precision != "f32"),
      warn_(options.on_warning ? options.on_warning : [](const std::string&) {}),
      preferred_(backends[0]),
      programs_(backends, options, optimize),
      interpreter_(programs_, options.max_loop_iterations) {
  if (options.single_rounding) round_once(model_);
  if (!model.overridable.empty()) {
    remake_ = [model, backends, options, optimize](const NamedData& inputs) {
      return std::make_unique<Executor>(with_weights_as_inputs(model, inputs), backends, options, optimize);
    };
  }
  for (const std::string& warning : model.warnings) warn_(warning);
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

Executor* Executor::for_overridden_weights(const NamedData& inputs) {
  std::vector<ValueId> fed;
  for (const auto& [port, value] : model_.overridable) {
    if (inputs.contains(port.name)) fed.push_back(value);
  }
  if (fed.empty()) return nullptr;
  std::unique_ptr<Executor>& other = remade_[fed];
  if (!other) other = remake_(inputs);
  return other.get();
}

std::vector<RunValue> Executor::arguments(const NamedData& inputs,
                                          const std::vector<Carried>& carried) const {
  std::vector<RunValue> values(model_.inputs.size());
  const std::vector<std::size_t> fed = not_carried(values.size(), carried, &Carried::input);
  std::vector<const Port*> ports;
  ports.reserve(fed.size());
  for (const std::size_t input : fed) ports.push_back(&model_.inputs[input]);
  check_inputs(ports, inputs, model_.optional_ports);
  for (const std::size_t input : fed) {
    const auto given = inputs.find(model_.inputs[input].name);
    values[input] = given == inputs.end() ? EmptyOptional() : from_public(given->second);
  }
  return values;
}

bool Executor::lacks_caches(const NamedData& inputs) const {
  const auto is_fed = [&](const Carried& each) { return inputs.contains(model_.inputs[each.input].name); };
  return !model_.own_caches.empty() ||
         (!usual_carried_.empty() && std::ranges::none_of(usual_carried_, is_fed));
}

std::vector<RunValue> Executor::arguments(const NamedData& inputs) const {
  if (!lacks_caches(inputs)) return arguments(inputs, {});
  std::vector<RunValue> values = arguments(with_usual_inputs(inputs, model_.inputs, 0), usual_carried_);
  for (const Carried& each : usual_carried_)
    values[each.input] = starting_value(model_, each, usual_carried_, values);
  return values;
}

std::vector<Data> Executor::results(const std::vector<RunValue>& values, const std::vector<Carried>& carried,
                                    const NamedTensors& outputs) const {
  std::vector<Data> all;
  for (const std::size_t output : not_carried(values.size(), carried, &Carried::output)) {
    const Port& port = model_.outputs[output];
    const auto given = outputs.find(port.name);
    if (given != outputs.end()) deliver(values[output], given->second, port.name);
    Data& result = all.emplace_back(given == outputs.end() ? to_public(values[output], port) : given->second);
    if (!port.quantization.scales.empty()) result = std::get<Tensor>(result).quantized(port.quantization);
  }
  return all;
}

std::vector<Port> Executor::outputs(const KeptState* state) const {
  if (!state) return {model_.outputs.begin(), model_.outputs.end() - std::ssize(model_.own_caches)};
  std::vector<Port> ports;
  for (const std::size_t output : not_carried(model_.outputs.size(), state->carried(), &Carried::output))
    ports.push_back(model_.outputs[output]);
  return ports;
}

std::vector<Data> Executor::run(const NamedData& inputs, const NamedTensors& outputs) {
  const auto turn = take_turn();
  return run_afresh(inputs, outputs, false);
}

std::vector<Data> Executor::run_afresh(const NamedData& inputs, const NamedTensors& outputs,
                                       bool may_enqueue) {
  if (Executor* other = for_overridden_weights(inputs)) return other->run(inputs, outputs);
  if (!model_.own_caches.empty()) {
    if (!scratch_state_ && model_.has_resource_variables) {
      warn_(
          "the model has variables, which start afresh in each run without a state; to keep them, pass a "
          "state from `new_state`");
    }
    if (!scratch_state_) scratch_state_ = new_state({.carry = std::map<std::string, std::string>()});
    scratch_state_->truncate(0);
    return run_with(inputs, *scratch_state_, outputs);
  }
  if (!outputs.empty()) check_destinations(outputs, model_.outputs, inputs);
  Destinations destinations = destinations_in(model_, outputs);
  destinations.may_enqueue = may_enqueue;
  try {
    return results(
        interpreter_.call(model_, arguments(inputs), nullptr, outputs.empty() ? nullptr : &destinations), {},
        outputs);
  } catch (const ModelError&) {
    check_symbols_agree(model_.inputs, inputs);
    throw;
  }
}

std::vector<Data> Executor::run(const NamedData& inputs, KeptState& state, const NamedTensors& outputs) {
  const auto turn = take_turn();
  return run_with(inputs, state, outputs);
}

std::vector<Data> Executor::run_with(const NamedData& inputs, KeptState& state, const NamedTensors& outputs) {
  if (!outputs.empty()) check_destinations(outputs, this->outputs(&state), inputs);
  for (const Carried& each : state.carried()) {
    if (const std::string& name = model_.inputs[each.input].name; inputs.contains(name))
      fail<InputError>("the state carries the input '{}', so leave it out of the feed", name);
  }
  for (const Overridable& weight : model_.overridable) {
    if (inputs.contains(weight.port.name))
      fail<UnsupportedError>("a run with a state cannot replace the initializer '{}'", weight.port.name);
  }
  const bool has_tokens =
      std::ranges::any_of(state.carried(), [](const Carried& each) { return each.token_axis.has_value(); });
  const NamedData feed = has_tokens ? with_usual_inputs(inputs, model_.inputs, state.length()) : inputs;
  std::vector<RunValue> values = arguments(feed, state.carried());
  for (RunValue& value : values) {
    if (auto* tensor = std::get_if<Datum>(&value)) *tensor = tensor->owned();  // The state may keep it.
  }
  std::optional<KeptState::Mark> before;
  if (!outputs.empty()) before = state.mark();
  values = run_in_pieces(state, model_, interpreter_, std::move(values), fed_token_count(feed));
  try {
    return results(values, state.carried(), outputs);
  } catch (...) {
    if (before) state.go_back_to(std::move(*before));
    throw;
  }
}

void Executor::enqueue(const NamedData& inputs, const NamedTensors& outputs,
                       const std::function<void()>& await) {
  const auto turn = take_turn();
  try {
    for (const Port& port : this->outputs()) {
      if (!outputs.contains(port.name))
        fail<InputError>("a run that is enqueued needs a tensor for each output, but '{}' has none",
                         port.name);
    }
    // Uploading weights waits for the queue, so it must not stand behind what the app has yet to signal.
    if (model_.own_caches.empty() && !for_overridden_weights(inputs)) {
      SegmentStart start(model_);
      for (std::size_t i = 0; const RunValue& value : arguments(inputs)) {
        if (const auto* tensor = std::get_if<Datum>(&value))
          start.live.emplace(model_.input_values[i], *tensor);
        ++i;
      }
      if (ProgramCache::Entry* entry = plan_first_segment(start)) programs_.load(model_, *entry);
    }
  } catch (...) {
    await();
    throw;
  }
  await();
  run_afresh(inputs, outputs, true);
}

void Executor::wait() {
  const auto turn = take_turn();
  programs_.wait();
}

void Executor::rehearse(const std::map<std::string, Shape>& shapes) {
  const auto turn = take_turn();
  programs_.wait();
  const NamedData zeros = zeros_for(model_, usual_carried_, shapes);
  const Interpreter::UncountedDraws uncounted(interpreter_);
  const std::size_t earlier_runs = programs_.runs_begun();
  // Zeros may be no valid indices or sizes. What follows from those is left to the first real run.
  const auto forgive_values = [&] {
    if (programs_.runs_begun() == earlier_runs) throw;
  };
  try {
    if (lacks_caches(zeros)) {
      const std::unique_ptr<KeptState> state = new_state({});
      run_with(zeros, *state, {});
      if (fed_token_count(zeros)) run_with(next_token_like(zeros), *state, {});
    } else {
      run_afresh(zeros, {}, false);
    }
  } catch (const InputError&) {
    forgive_values();
  } catch (const ModelError&) {
    forgive_values();
  }
}

MemoryUse Executor::memory() {
  const auto turn = take_turn();
  MemoryUse use = programs_.memory();
  for (const auto& [fed, other] : remade_) {
    const MemoryUse more = other ? other->memory() : MemoryUse();
    use = {use.weight_bytes + more.weight_bytes, use.working_bytes + more.working_bytes,
           use.plans + more.plans};
  }
  return use;
}

void Executor::release_plans() {
  const auto turn = take_turn();
  remade_.clear();
  if (scratch_state_) scratch_state_ = new_state({.carry = std::map<std::string, std::string>()});
  programs_.release();
}

std::unique_ptr<KeptState> Executor::new_state(const StateOptions& options) const {
  if (options.capacity && (*options.capacity < 1 || *options.capacity > max_axis_size))
    fail<InputError>("a state's capacity must be from 1 to 2^31 tokens, not {}", *options.capacity);
  std::vector<Carried> carried = options.carry ? named_carried(model_, *options.carry) : usual_carried_;
  if (carried.empty()) {
    fail<InputError>(
        "the model has nothing to keep in a state: no output 'present...' has an input "
        "'past_key_values...'; name the outputs and their inputs with `carry`");
  }
  const KeptState::Options kept{options.capacity ? options.capacity : model_.context_length,
                                options.capacity.has_value(), has_halves_};
  return std::make_unique<KeptState>(model_, std::move(carried), kept, preferred_);
}

void Executor::truncate(KeptState& state, Index length) {
  const auto turn = take_turn();
  state.truncate(length);
}

std::vector<Placement> Executor::placement(const NamedData& inputs) {
  const auto turn = take_turn();
  if (Executor* other = for_overridden_weights(inputs)) return other->placement(inputs);
  PlacementReport report(model_);
  interpreter_.visit_plans(model_, arguments(inputs), [&](const Model& model, const Plan& plan) {
    report.add(model, plan, programs_.targets());
  });
  return report.for_nodes(declared_nodes_, absorbed_);
}

void Executor::visit_plans(const NamedData& inputs, const Interpreter::Observer& observer) {
  const auto turn = take_turn();
  if (Executor* other = for_overridden_weights(inputs)) return other->visit_plans(inputs, observer);
  interpreter_.visit_plans(model_, arguments(inputs), observer);
}

ProgramCache::Entry* Executor::plan_first_segment(const SegmentStart& start) {
  if (model_.nodes.empty() || !find_op(model_.nodes[0].kind).lower) return nullptr;
  return &programs_.plan(model_, {&model_, 0}, start);
}

std::optional<std::vector<Shape>> Executor::plan_for(const std::vector<TensorType>& inputs) {
  const auto turn = take_turn();
  SegmentStart start(model_);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    start.live[model_.input_values[i]] = {inputs[i].type, Layout::row_major(inputs[i].shape)};
  const ProgramCache::Entry* entry = plan_first_segment(start);
  std::vector<Shape> shapes;
  for (const ValueId id : model_.output_values) {
    if (model_.constants[id]) {
      shapes.push_back(model_.constants[id]->shape);
    } else if (start.live.contains(id)) {
      shapes.push_back(start.live.at(id).layout.shape);
    } else if (entry && entry->segment.results.contains(id)) {
      shapes.push_back(entry->segment.results.at(id).shape());
    } else {
      return std::nullopt;
    }
  }
  return shapes;
}

}  // namespace anygpu::detail
