#pragma once

#include <mutex>
#include <vector>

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

  std::vector<Data> run(const NamedData& inputs);
  std::vector<Placement> placement(const NamedData& inputs);
  /// Shows `observer` each plan that `run` would follow.
  void visit_plans(const NamedData& inputs, const Interpreter::Observer& observer);
  /// Plans for inputs of these types and shapes. Throws what `run` would if the model cannot take them.
  void check_support(const std::vector<TensorType>& inputs);

  const BackendPtr& preferred() const { return preferred_; }
  const std::vector<Port>& outputs() const { return model_.outputs; }

 private:
  /// Waits until no other thread is using the session.
  std::lock_guard<os::ForkAwareMutex> take_turn();
  std::vector<RunValue> arguments(const NamedData& inputs) const;

  std::vector<Node> declared_nodes_;
  Model model_;
  Absorbed absorbed_;
  BackendPtr preferred_;
  ProgramCache programs_;
  Interpreter interpreter_;
  os::ForkAwareMutex mutex_;
};

}  // namespace anygpu::detail
