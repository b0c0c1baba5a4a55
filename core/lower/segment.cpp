#include "lower/segment.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

class SegmentLowering {
 public:
  SegmentLowering(const Model& model, const Evaluator& evaluate) : model_(model), builder_(evaluate) {}

  Segment lower(std::size_t begin, const std::map<ValueId, Signature>& live) {
    for (const auto& [id, signature] : live) bind(id, signature);
    try {
      for (segment_.end = begin; segment_.end < model_.nodes.size(); ++segment_.end) lower_node(segment_.end);
    } catch (const ValuesNeeded& needed) {
      segment_.needed = needed.value;
    }
    collect_results();
    segment_.function = std::move(builder_.function());
    return std::move(segment_);
  }

 private:
  void bind(ValueId id, const Signature& signature) {
    Value value = signature.constant ? builder_.constant(signature.constant).with(signature.layout)
                                     : builder_.input(signature.type, signature.layout.shape);
    value.type = signature.type;
    if (!signature.constant) segment_.inputs.push_back(id);
    values_.emplace(id, value);
  }

  const Value& value_of(ValueId id) {
    if (!values_.contains(id)) values_.emplace(id, builder_.constant(model_.constants[id]));
    return values_.at(id);
  }

  void lower_node(std::size_t position) {
    const Node& node = model_.nodes[position];
    builder_.set_node(static_cast<int>(position));
    std::vector<std::optional<Value>> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      inputs.push_back(id == no_value ? std::nullopt : std::optional(value_of(id)));
    try {
      bind_outputs(node, find_op(node.kind).lower(Call(node, builder_, std::move(inputs))).values);
    } catch (const Error&) {
      rethrow_within(node.label());
    }
  }

  void bind_outputs(const Node& node, const std::vector<Value>& outputs) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == no_value) continue;
      if (i >= outputs.size()) {
        fail<UnsupportedError>("expected only the first {} of its outputs to be used, found output {} in use",
                               outputs.size(), i);
      }
      if (outputs[i].rank() > max_rank) {
        fail<UnsupportedError>("expected at most {} axes, found the shape {}", max_rank,
                               describe(outputs[i].shape()));
      }
      element_count(outputs[i].shape());  // A view alone may have a negative or absurd size.
      values_.emplace(node.outputs[i], outputs[i]);
    }
  }

  void collect_results() {
    const bool last = segment_.end == model_.nodes.size();
    std::set<ValueId> wanted(model_.output_values.begin(), model_.output_values.end());
    for (std::size_t position = segment_.end; position < model_.nodes.size(); ++position) {
      wanted.insert(model_.nodes[position].inputs.begin(), model_.nodes[position].inputs.end());
    }
    const std::vector<int> producers = model_.producers();
    Function& function = builder_.function();
    for (const ValueId id : wanted) {
      if (!last && !values_.contains(id)) continue;
      builder_.set_node(producers[id]);
      const Value& value = value_of(id);
      const View result = !last && builder_.is_constant(value) ? value : row_major(value);
      segment_.results.emplace(id, result);
      const bool known = function.is_constant(result) ||
                         std::ranges::count(function.inputs, result.storage) > 0 ||
                         std::ranges::count(function.outputs, result.storage) > 0;
      if (!known) function.outputs.push_back(result.storage);
    }
  }

  const Model& model_;
  Builder builder_;
  std::map<ValueId, Value> values_;
  Segment segment_;
};

}  // namespace

Segment lower_segment(const Model& model, std::size_t begin, const std::map<ValueId, Signature>& live,
                      const Evaluator& evaluate) {
  return SegmentLowering(model, evaluate).lower(begin, live);
}

}  // namespace anygpu::detail
