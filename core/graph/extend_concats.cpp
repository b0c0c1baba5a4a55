#include <algorithm>
#include <utility>

#include "graph/simplify.hpp"

namespace anygpu::detail {

void extend_concats(Model& model) {
  struct Joined {
    std::vector<ValueId> parts;
    const Node* node;
  };
  std::map<ValueId, Joined> latest_by_first_part;
  for (Node& node : model.nodes) {
    if (node.kind != "Concat" || node.inputs.size() < 2 || node.outputs[0] == no_value) continue;
    const auto [earlier, earlier_node] =
        std::exchange(latest_by_first_part[node.inputs[0]], {node.inputs, &node});
    if (!earlier_node || earlier_node->attributes != node.attributes || !earlier_node->results.empty() ||
        std::ranges::mismatch(earlier, node.inputs).in1 != earlier.end())
      continue;
    node.inputs.erase(node.inputs.begin() + 1, node.inputs.begin() + std::ssize(earlier));
    node.inputs[0] = earlier_node->outputs[0];
  }
}

}  // namespace anygpu::detail
