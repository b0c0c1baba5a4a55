#pragma once

#include <optional>

#include "graph/model.hpp"

namespace anygpu::detail {

/// Looks back from a value at the nodes that make it.
class Matcher {
 public:
  explicit Matcher(const Model& model) : model_(model), producers_(model.producers()) {}

  const Node* made_by(std::string_view kind, ValueId value) const {
    const int position = producers_[value];
    return position >= 0 && model_.nodes[position].kind == kind ? &model_.nodes[position] : nullptr;
  }

  /// The other input of a node of two, if one of them is `value`.
  static ValueId other_than(ValueId value, const Node& node) {
    if (node.inputs[0] == value) return node.inputs[1];
    return node.inputs[1] == value ? node.inputs[0] : no_value;
  }

  /// A constant of higher rank would change the result's shape.
  std::optional<float> scalar(ValueId value) const {
    const ConstantPtr& constant = model_.constants[value];
    if (!constant || !constant->shape.empty() || compute_type(constant->type) != DataType::float32)
      return std::nullopt;
    return constant->at<float>(0);
  }

  const Node* mean_of_last_axis(ValueId value) const {
    const Node* mean = made_by("ReduceMean", value);
    if (!mean || mean->get<Index>("keepdims", 1) != 1) return nullptr;
    if (mean->inputs.size() == 1) return mean->get<Shape>("axes", {}) == Shape{-1} ? mean : nullptr;
    const ConstantPtr axes = mean->inputs[1] == no_value ? nullptr : model_.constants[mean->inputs[1]];
    return axes && axes->shape == Shape{1} && axes->at<Index>(0) == -1 ? mean : nullptr;
  }

 private:
  const Model& model_;
  std::vector<int> producers_;
};

}  // namespace anygpu::detail
