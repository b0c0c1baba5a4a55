#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "anygpu/session.hpp"

namespace anygpu::detail {
struct PartitionAccess;
}  // namespace anygpu::detail

/// oneDNN Graph's ops, and their partitioning for a framework that hands over whole subgraphs.
namespace anygpu::dnn {

/// Equal ids are the same tensor. The op that writes it describes it, or else the ops that read it do.
struct LogicalTensor {
  std::int64_t id = 0;
  std::optional<DataType> type;  ///< Empty: that of the writing op's first input.
  std::optional<Shape> shape;    ///< Inferred where it is empty or a size is below 0.
  Shape strides;                 ///< In elements. Empty: row-major.
  bool operator==(const LogicalTensor&) const = default;
};

using Attribute = std::variant<bool, std::int64_t, float, std::string, Shape, std::vector<float>>;

/// Kinds and attributes have oneDNN's names, meanings and defaults. "Wildcard" is an op that the framework
/// keeps, and "End" marks its one input as an output.
struct Op {
  std::int64_t id = 0;
  std::string kind;
  std::vector<LogicalTensor> inputs;
  std::vector<LogicalTensor> outputs;
  std::map<std::string, Attribute> attributes;
  std::string name;
};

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
