#include "anygpu/session.hpp"

#include "api/access.hpp"
#include "api/executor.hpp"
#include "api/guard.hpp"
#include "api/options.hpp"
#include "base/fail.hpp"
#include "base/watched_run.hpp"
#include "os/environment.hpp"

namespace anygpu {

using namespace detail;

namespace {

/// Its inputs are named by their positions.
Executor executor_for_one(const Device& device, const Op& op, const std::vector<TensorType>& inputs) {
  Graph graph;
  std::vector<Graph::Value> values;
  values.reserve(inputs.size());
  for (const auto& [type, shape, quantization] : inputs) {
    values.push_back(
        graph.add_input(std::to_string(values.size()), type, {shape.begin(), shape.end()}, quantization));
  }
  for (const Graph::Value result : graph.add_all(op, values))
    graph.add_output(std::to_string(graph.outputs().size()), result);
  return {Access::model(graph), {Access::backend(device)}, {}};
}

std::shared_ptr<Executor> executor_of(const Graph& graph, const std::vector<BackendPtr>& backends,
                                      const SessionOptions& options) {
  const bool runs_passes = os::environment("ANYGPU_PASSES") != "off";
  return guarding_memory(
      [&] { return std::make_shared<Executor>(Access::model(graph), backends, options, runs_passes); });
}

template <class Ports>
std::vector<Tensor> only_tensors(std::vector<Data> results, Ports ports) {
  std::vector<Tensor> outputs;
  for (Data& output : results) {
    if (!std::holds_alternative<Tensor>(output)) {
      fail<InputError>("output '{}' is a sequence, which `run` cannot return; call `run_data` instead",
                       ports()[outputs.size()].name);
    }
    outputs.push_back(std::get<Tensor>(std::move(output)));
  }
  return outputs;
}

}  // namespace

std::int64_t State::length() const { return kept_->length(); }

void State::truncate(std::int64_t length) {
  guarding_memory([&] { executor_->truncate(*kept_, length); });
}

std::vector<Port> State::outputs() const { return executor_->outputs(kept_.get()); }

Session::Session(const Graph& graph, const SessionOptions& options) {
  const SessionOptions complete = checked_options(options);
  executor_ = executor_of(
      graph, open_preferred(options.device, options.fallback, options.device_options, complete.on_warning),
      complete);
}

Session::Session(const Device& device, const Graph& graph, const SessionOptions& options) {
  const SessionOptions complete = checked_options(options);
  std::vector backends{Access::backend(device)};
  if (options.fallback && !backends[0]->capabilities().takes_primitives)
    backends.push_back(open_backend("host", options.device_options, {}));
  executor_ = executor_of(graph, backends, complete);
}

void Session::prepare(const std::map<std::string, Shape>& shapes, const RunOptions& options) {
  // Work whose progress is watched comes in small pieces, between which it can be cancelled.
  RunOptions watching = options;
  if (watching.should_stop && !watching.on_progress) watching.on_progress = [](auto, auto) {};
  const WatchedRun watched(watching);
  guarding_memory([&] { executor_->rehearse(shapes); });
}

std::vector<Tensor> Session::run(const NamedTensors& inputs) { return run(inputs, {}); }

std::vector<Tensor> Session::run(const NamedTensors& inputs, const RunOptions& options) {
  return only_tensors(run_data({inputs.begin(), inputs.end()}, options),
                      [&] { return executor_->outputs(); });
}

std::vector<Tensor> Session::run(const NamedTensors& inputs, State& state, const RunOptions& options) {
  return only_tensors(run_data({inputs.begin(), inputs.end()}, state, options),
                      [&] { return state.outputs(); });
}

std::future<std::vector<Tensor>> Session::run_async(NamedTensors inputs, RunOptions options) {
  return std::async(std::launch::async,
                    [session = *this, inputs = std::move(inputs), options = std::move(options)]() mutable {
                      return session.run(inputs, options);
                    });
}

std::vector<Data> Session::run_data(const NamedData& inputs) { return run_data(inputs, {}); }

std::vector<Data> Session::run_data(const NamedData& inputs, const RunOptions& options) {
  const WatchedRun watched(options);
  return guarding_memory([&] { return executor_->run(inputs); });
}

State Session::new_state(const StateOptions& options) { return {executor_, executor_->new_state(options)}; }

std::vector<Data> Session::run_data(const NamedData& inputs, State& state, const RunOptions& options) {
  if (state.executor_ != executor_) fail<InputError>("the state belongs to another session");
  const WatchedRun watched(options);
  return guarding_memory([&] { return executor_->run(inputs, *state.kept_); });
}

std::vector<Tensor> Session::run_into(const NamedTensors& inputs, const NamedTensors& outputs,
                                      const RunOptions& options) {
  const WatchedRun watched(options);
  return only_tensors(
      guarding_memory([&] { return executor_->run({inputs.begin(), inputs.end()}, outputs); }),
      [&] { return executor_->outputs(); });
}

std::vector<Tensor> Session::run_into(const NamedTensors& inputs, const NamedTensors& outputs, State& state,
                                      const RunOptions& options) {
  if (state.executor_ != executor_) fail<InputError>("the state belongs to another session");
  const WatchedRun watched(options);
  return only_tensors(
      guarding_memory([&] { return executor_->run({inputs.begin(), inputs.end()}, *state.kept_, outputs); }),
      [&] { return state.outputs(); });
}

void Session::wait() { executor_->wait(); }

MemoryUse Session::memory() const { return executor_->memory(); }

void Session::release_plans() { executor_->release_plans(); }

std::vector<Placement> Session::placement(const NamedData& inputs) {
  return guarding_memory([&] { return executor_->placement(inputs); });
}

Device Session::device() const { return Access::device(executor_->preferred()); }

Support query_support(const Device& device, const Op& op, const std::vector<TensorType>& inputs) {
  try {
    guarding_memory([&] { executor_for_one(device, op, inputs).plan_for(inputs); });
    return {};
  } catch (const UnsupportedError& error) {
    return {Support::unsupported, error.what()};
  } catch (const ModelError& error) {
    return {Support::invalid, error.what()};
  }
}

Tensor launch(const Device& device, const Op& op, const std::vector<Tensor>& inputs) {
  return launch_all(device, op, inputs)[0];
}

std::vector<Tensor> launch_all(const Device& device, const Op& op, const std::vector<Tensor>& inputs) {
  std::vector<TensorType> types;
  NamedData named;
  for (const Tensor& input : inputs) {
    named.emplace(std::to_string(types.size()), input);
    types.push_back({input.type(), input.shape(), input.quantization()});
  }
  std::vector<Tensor> results;
  for (const Data& result : guarding_memory([&] { return executor_for_one(device, op, types).run(named); }))
    results.push_back(std::get<Tensor>(result).to(device));
  return results;
}

}  // namespace anygpu
