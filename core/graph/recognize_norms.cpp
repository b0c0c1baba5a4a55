// The scale and the shift that follow a norm need no matching, since they fuse as an epilogue.
#include "graph/matcher.hpp"
#include "graph/simplify.hpp"

namespace anygpu::detail {
namespace {

/// x / sqrt(mean(x ^ 2) + epsilon)
struct RootMeanSquare {
  ValueId x;
  float epsilon;
  std::vector<const Node*> parts;
};

std::optional<RootMeanSquare> divided_by_root(const Matcher& match, ValueId x, ValueId divisor) {
  const Node* root = match.made_by("Sqrt", divisor);
  const Node* sum = root ? match.made_by("Add", root->inputs[0]) : nullptr;
  const Node* mean = sum ? match.mean_of_last_axis(sum->inputs[0]) : nullptr;
  if (!mean) return std::nullopt;
  const std::optional<float> epsilon = match.scalar(sum->inputs[1]);
  const Node* power = match.made_by("Pow", mean->inputs[0]);
  const Node* square = power ? power : match.made_by("Mul", mean->inputs[0]);
  if (!epsilon || !square || square->inputs[0] != x ||
      (power ? match.scalar(power->inputs[1]) != 2.0F : square->inputs[1] != x))
    return std::nullopt;
  return RootMeanSquare{x, *epsilon, {square, mean, sum, root}};
}

/// PyTorch's rsqrt is exported as a reciprocal, or as a division of one.
std::optional<RootMeanSquare> root_mean_square(const Matcher& match, const Node& node) {
  if (node.kind == "Div") return divided_by_root(match, node.inputs[0], node.inputs[1]);
  if (node.kind != "Mul") return std::nullopt;
  for (const int side : {0, 1}) {
    const Node* quotient = match.made_by("Div", node.inputs[side]);
    const Node* inverse = quotient ? quotient : match.made_by("Reciprocal", node.inputs[side]);
    if (!inverse || (quotient && match.scalar(quotient->inputs[0]) != 1.0F)) continue;
    if (auto found = divided_by_root(match, node.inputs[1 - side], inverse->inputs.back())) {
      found->parts.push_back(inverse);
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace

void recognize_norms(Model& model, Absorbed& absorbed) {
  const Matcher match(model);
  for (Node& node : model.nodes) {
    std::optional<RootMeanSquare> norm = root_mean_square(match, node);
    if (!norm) continue;
    const Node* centered = match.made_by("Sub", norm->x);
    const Node* mean = centered ? match.mean_of_last_axis(centered->inputs[1]) : nullptr;
    const bool is_layer_norm = mean && mean->inputs[0] == centered->inputs[0];
    if (is_layer_norm) norm->parts.insert(norm->parts.end(), {mean, centered});

    for (const Node* part : norm->parts) absorbed[part->outputs[0]] = node.outputs[0];
    node.kind = is_layer_norm ? "LayerNormalization" : "RMSNormalization";
    node.attributes = {{"epsilon", norm->epsilon}};
    node.inputs = {is_layer_norm ? centered->inputs[0] : norm->x};
  }
}

}  // namespace anygpu::detail
