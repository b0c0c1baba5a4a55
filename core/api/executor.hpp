#pragma once

#include <mutex>
#include <vector>

#include "api/kept_state.hpp"
#include "api/values.hpp"
#include "graph/simplify.hpp"
#include "os/fork.hpp"
#include "runtime/interpreter.hpp"

namespace anygpu::detail {

/// What stands behind a Session: a simplified model, its programs, and the checks of its inputs.
class Executor {
 public:
  /// `backends` are in order of preference. With `optimize` off, no nodes are merged and nothing is fused.
  Executor(const Model& model, const std::vector<BackendPtr>& backends, const SessionOptions& options,
           bool optimize = true);

  /// Writes the results that `outputs` names into those tensors.
  std::vector<Data> run(const NamedData& inputs, const NamedTensors& outputs = {});
  /// Leaves out the outputs that the state carries.
  std::vector<Data> run(const NamedData& inputs, KeptState& state, const NamedTensors& outputs = {});
  /// Runs on an adopted device, without waiting if the model allows it. It calls `await` once, when all that
  /// blocks has been done or has failed.
  void enqueue(const NamedData& inputs, const NamedTensors& outputs, const std::function<void()>& await);
  void wait();
  /// Runs on zeros of these shapes.
  void rehearse(const std::map<std::string, Shape>& shapes);
  MemoryUse memory();
  void release_plans();

  std::unique_ptr<KeptState> new_state(const StateOptions& options) const;
  void truncate(KeptState& state, Index length);
  /// Whether the model has caches, of which these inputs give none.
  bool lacks_caches(const NamedData& inputs) const;

  std::vector<Placement> placement(const NamedData& inputs);
  /// Shows `observer` each plan that `run` would follow.
  void visit_plans(const NamedData& inputs, const Interpreter::Observer& observer);
  /// Plans for inputs of these types and shapes. Throws what `run` would if the model cannot take them.
  /// Returns the shapes of the outputs, unless only a run can tell.
  std::optional<std::vector<Shape>> plan_for(const std::vector<TensorType>& inputs);

  const BackendPtr& preferred() const { return preferred_; }
  /// Those that `run` returns, with this state or without one.
  std::vector<Port> outputs(const KeptState* state = nullptr) const;

 private:
  /// Waits until no other thread is using the session.
  std::lock_guard<os::ForkAwareMutex> take_turn();
  /// Null unless the inputs replace weights. Those may have been folded, so another executor takes such runs.
  Executor* for_overridden_weights(const NamedData& inputs);
  /// With an empty place for each input that is carried.
  std::vector<RunValue> arguments(const NamedData& inputs, const std::vector<Carried>& carried) const;
  /// For a run without a state, in which caches that are left out are empty.
  std::vector<RunValue> arguments(const NamedData& inputs) const;
  std::vector<Data> results(const std::vector<RunValue>& values, const std::vector<Carried>& carried,
                            const NamedTensors& outputs) const;
  /// Null if the model has no node, or starts with a control op.
  ProgramCache::Entry* plan_first_segment(const SegmentStart& start);
  std::vector<Data> run_afresh(const NamedData& inputs, const NamedTensors& outputs, bool may_enqueue);
  std::vector<Data> run_with(const NamedData& inputs, KeptState& state, const NamedTensors& outputs);

  std::vector<Node> declared_nodes_;
  Model model_;
  Absorbed absorbed_;
  std::vector<Carried> usual_carried_;
  bool has_halves_;
  Warn warn_;
  std::function<std::unique_ptr<Executor>(const NamedData&)> remake_;
  std::map<std::vector<ValueId>, std::unique_ptr<Executor>> remade_;  ///< By the weights that are fed.
  std::unique_ptr<KeptState>
      scratch_state_;  ///< For the runs without a state of a model that has its own caches.
  BackendPtr preferred_;
  ProgramCache programs_;
  Interpreter interpreter_;
  os::ForkAwareMutex mutex_;
};

}  // namespace anygpu::detail
