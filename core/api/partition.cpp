#include <algorithm>
#include <set>

#include "anygpu/dnn.hpp"
#include "api/access.hpp"
#include "api/executor.hpp"
#include "base/fail.hpp"
#include "formats/onednn_model.hpp"
#include "lower/op_table.hpp"

namespace anygpu {
namespace detail {
namespace {

using dnn::LogicalTensor;

bool is_known(const LogicalTensor& tensor) {
  return tensor.shape && std::ranges::all_of(*tensor.shape, [](Index size) { return size >= 0; });
}

/// Plans one op alone, and completes the shapes of its outputs. Where a shape is unknown, only its kind is
/// checked.
Support check_support(dnn::Op& op, const Target& target) {
  try {
    const Model model = onednn_model({op}, op.outputs, false);
    const Node& node = model.nodes[0];
    if (op.kind == "Wildcard")
      return {Support::unsupported, label_of(op) + ": a Wildcard is left to the framework"};
    check_node(node);
    if (!std::ranges::all_of(op.inputs, is_known)) return {};

    SegmentStart start(model);
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      start.live[node.inputs[i]] = {op.inputs[i].type.value_or(DataType::float32),
                                    Layout::row_major(op.inputs[i].shape.value_or(Shape{}))};
    }
    Segment segment = lower_segment(model, start, evaluate_on_host);
    for (std::size_t i = 0; i < op.outputs.size() && segment.end == 1; ++i)
      op.outputs[i].shape = segment.results.at(node.outputs[i]).shape();
    make_plan(std::move(segment.function), {&target, 1}, [&](int) { return node.label(); });
    return {};
  } catch (const UnsupportedError& error) {
    return {Support::unsupported, error.what()};
  }
}

struct Group {
  std::vector<dnn::Op> ops;
  Support support;
};

/// A supported op joins the earliest stage that it can. A stage ends only where a path leaves it through an
/// unsupported op, so no two could be merged without a cycle.
std::vector<Group> groups_of(std::vector<dnn::Op> ops, const Target& target) {
  struct Source {
    LogicalTensor tensor;
    int stage;
    bool supported;
  };
  std::map<Index, Source> sources;
  // By stage and position. The unsupported ops of a stage come before its partition.
  std::map<std::pair<int, std::size_t>, Group> groups;
  for (std::size_t position = 0; position < ops.size(); ++position) {
    dnn::Op& op = ops[position];
    for (LogicalTensor& input : op.inputs) {
      if (sources.contains(input.id)) input = sources.at(input.id).tensor;
    }
    const Support support = check_support(op, target);
    const bool supported = support.status == Support::supported;
    int stage = 0;
    for (const LogicalTensor& input : op.inputs) {
      const auto source = sources.find(input.id);
      if (source != sources.end())
        stage = std::max(stage, source->second.stage + (source->second.supported && !supported ? 1 : 0));
    }
    for (const LogicalTensor& output : op.outputs)
      sources.emplace(output.id, Source{output, stage, supported});
    Group& group = groups[{stage, supported ? ops.size() : position}];
    group.ops.push_back(std::move(op));
    group.support = support;
  }
  std::vector<Group> ordered;
  ordered.reserve(groups.size());
  for (auto& [key, group] : groups) ordered.push_back(std::move(group));
  return ordered;
}

}  // namespace

struct PartitionAccess {
  /// `needed_outside` are the tensors that another partition or the framework reads.
  static dnn::Partition make(const Group& group, const std::set<Index>& needed_outside,
                             const Device& device) {
    dnn::Partition partition;
    partition.support_ = group.support;
    partition.inputs_ = inputs_of(group.ops);
    std::set<Index> read;
    for (const dnn::Op& op : group.ops) {
      partition.op_ids_.push_back(op.id);
      for (const LogicalTensor& input : op.inputs) read.insert(input.id);
    }
    for (const dnn::Op& op : group.ops) {
      std::ranges::copy_if(op.outputs, std::back_inserter(partition.outputs_),
                           [&](const LogicalTensor& output) {
                             return needed_outside.contains(output.id) || !read.contains(output.id);
                           });
    }
    if (group.support.status != Support::supported) return partition;
    partition.executor_ = std::make_shared<Executor>(onednn_model(group.ops, partition.outputs_, true),
                                                     std::vector{Access::backend(device)}, SessionOptions());
    return partition;
  }
};

}  // namespace detail

using namespace detail;

std::vector<dnn::Partition> dnn::partition(const std::vector<Op>& ops, const Device& device) {
  std::vector<Op> work = resolved(ops);
  std::set<Index> needed_outside;
  for (const Op& op : work) {
    if (op.kind != "End") continue;
    if (op.inputs.size() != 1 || !op.outputs.empty())
      fail<ModelError>("{}: an End op must have 1 input and no outputs, but this has {} and {}", label_of(op),
                       op.inputs.size(), op.outputs.size());
    needed_outside.insert(op.inputs[0].id);
  }
  std::erase_if(work, [](const Op& op) { return op.kind == "End"; });

  const std::vector<Group> groups = groups_of(std::move(work), {Access::backend(device)->capabilities()});
  for (const Group& group : groups) {
    for (const LogicalTensor& input : inputs_of(group.ops)) needed_outside.insert(input.id);
  }
  std::vector<Partition> partitions;
  partitions.reserve(groups.size());
  for (const Group& group : groups)
    partitions.push_back(PartitionAccess::make(group, needed_outside, device));
  return partitions;
}

std::vector<Tensor> dnn::Partition::run(const std::vector<Tensor>& inputs) {
  if (!executor_) throw UnsupportedError(support_.reason);
  if (inputs.size() != inputs_.size())
    fail<InputError>("expected {} inputs for the partition, found {}", inputs_.size(), inputs.size());
  NamedData named;
  for (const Tensor& input : inputs) named.emplace(std::to_string(inputs_[named.size()].id), input);
  std::vector<Tensor> outputs;
  for (const Data& output : executor_->run(named))
    outputs.push_back(std::get<Tensor>(output).to(Access::device(executor_->preferred())));
  return outputs;
}

}  // namespace anygpu
