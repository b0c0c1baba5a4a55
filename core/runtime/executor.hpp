#pragma once

#include <list>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "anygpu/session.hpp"
#include "device/registry.hpp"
#include "graph/simplify.hpp"
#include "lower/segment.hpp"
#include "runtime/program.hpp"

namespace anygpu::detail {

/// Runs a model segment by segment, and keeps the programs of recent input shapes.
class Executor {
 public:
  /// `backends` are in order of preference.
  Executor(const Model& model, const std::vector<BackendPtr>& backends, Warn warn);

  std::vector<Tensor> run(const NamedTensors& inputs);
  std::vector<Placement> placement(const NamedTensors& inputs);
  /// Plans for inputs of these types and shapes. Throws what `run` would if the model cannot take them.
  void check_support(const std::vector<TensorType>& inputs) const;

  BackendPtr preferred() const { return memories_[0].backend().shared_from_this(); }

 private:
  /// The values that are live between two segments.
  struct Frame {
    std::size_t next_node = 0;
    std::map<ValueId, Signature> signatures;
    std::map<ValueId, BufferPtr> buffers;  ///< Of those that are not constants.
  };

  struct Compiled {
    std::string key;
    Segment segment;
    Plan plan;
    std::unique_ptr<Program> program;  ///< Made at the first run.
  };

  Frame first_frame(const NamedTensors& inputs) const;
  Compiled& compiled_for(const Frame& frame);
  Frame advance(const Frame& frame, Compiled& compiled);
  void warn_of(const Plan& plan);
  NodeLabel labeller() const;

  std::vector<Node> declared_nodes_;
  Model model_;
  Absorbed absorbed_;
  Warn warn_;
  std::vector<Target> targets_;
  std::vector<DeviceMemory> memories_;
  std::list<Compiled> recent_;  ///< The most recently used first.
  std::set<int> warned_nodes_;
  std::mutex mutex_;
};

}  // namespace anygpu::detail
