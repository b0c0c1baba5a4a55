#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "anygpu/session.hpp"
#include "anygpu/types/dnn.hpp"

namespace anygpu::detail {
struct PartitionAccess;
}  // namespace anygpu::detail

/// oneDNN Graph's ops, and their partitioning for a framework that hands over whole subgraphs.
namespace anygpu::dnn {

/// Ops that run together, or one op that the framework must run.
class ANYGPU_API Partition {
 public:
  const std::vector<std::int64_t>& op_ids() const { return op_ids_; }
  const std::vector<LogicalTensor>& inputs() const { return inputs_; }
  const std::vector<LogicalTensor>& outputs() const { return outputs_; }
  const Support& support() const { return support_; }

  /// Takes and gives tensors in the order of the ports, and leaves them on the device. A port that has
  /// strides stands for its memory: one axis from its first element to its last. Throws UnsupportedError if
  /// it is so.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);

 private:
  friend struct detail::PartitionAccess;

  std::vector<std::int64_t> op_ids_;
  std::vector<LogicalTensor> inputs_;
  std::vector<LogicalTensor> outputs_;
  Support support_;
  std::shared_ptr<detail::Executor> executor_;
};

/// The largest partitions that have no cycle among them, in an order in which they can run. The ops may be in
/// any order. Throws ModelError if they contradict each other.
ANYGPU_API std::vector<Partition> partition(const std::vector<Op>& ops, const Device& device);

}  // namespace anygpu::dnn
