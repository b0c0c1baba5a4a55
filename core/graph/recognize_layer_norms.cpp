#include <optional>

#include "graph/simplify.hpp"

namespace anygpu::detail {
namespace {

class Matcher {
 public:
  explicit Matcher(const Model& model) : model_(model), producers_(model.producers()) {}

  const Node* made_by(std::string_view kind, ValueId value) const {
    const int position = producers_[value];
    return position >= 0 && model_.nodes[position].kind == kind ? &model_.nodes[position] : nullptr;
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

}  // namespace

// Matches d / sqrt(mean(d ^ 2) + epsilon), where d = x - mean(x). The scale and the shift that follow
// need no matching, since they fuse as an epilogue.
void recognize_layer_norms(Model& model, Absorbed& absorbed) {
  const Matcher match(model);
  for (Node& quotient : model.nodes) {
    if (quotient.kind != "Div") continue;
    const Node* centered = match.made_by("Sub", quotient.inputs[0]);
    const Node* root = match.made_by("Sqrt", quotient.inputs[1]);
    if (!centered || !root) continue;
    const Node* mean = match.mean_of_last_axis(centered->inputs[1]);
    const Node* sum = match.made_by("Add", root->inputs[0]);
    if (!mean || !sum || mean->inputs[0] != centered->inputs[0]) continue;
    const Node* variance = match.mean_of_last_axis(sum->inputs[0]);
    const std::optional<float> epsilon = match.scalar(sum->inputs[1]);
    if (!variance || !epsilon) continue;
    const Node* square = match.made_by("Pow", variance->inputs[0]);
    if (!square || square->inputs[0] != quotient.inputs[0] || match.scalar(square->inputs[1]) != 2.0F)
      continue;

    for (const Node* part : {mean, centered, square, variance, sum, root}) {
      absorbed[part->outputs[0]] = quotient.outputs[0];
    }
    quotient.kind = "LayerNormalization";
    quotient.attributes = {{"epsilon", *epsilon}};
    quotient.inputs = {centered->inputs[0]};
  }
}

}  // namespace anygpu::detail
