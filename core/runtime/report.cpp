#include "runtime/report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace anygpu::detail {

void PlacementReport::add(const Plan& plan) {
  for (const Instruction& instruction : plan.function.instructions) {
    for (const int node : instruction.nodes) {
      const int first = instruction.nodes[0];
      by_node_.try_emplace(
          node, "", "", targets_[instruction.device].capabilities.info.id,
          node == first ? "supported" : fmt::format("fused into '{}'", model_.nodes[first].name));
    }
  }
  for (const Fallback& fallback : plan.fallbacks) {
    by_node_[fallback.node] = {.device = targets_[fallback.device].capabilities.info.id,
                               .reason = fallback.reason};
  }
}

std::vector<Placement> PlacementReport::for_nodes(const std::vector<Node>& declared,
                                                  const Absorbed& absorbed) const {
  const std::vector<int> producers = model_.producers();
  std::vector<Placement> placements;
  for (const Node& node : declared) {
    int position = -1;
    for (const ValueId output : node.outputs)
      position = std::max(position, output == no_value ? -1 : producers[output]);
    const auto successor = absorbed.find(node.outputs[0]);
    const bool folded =
        successor != absorbed.end() && (position < 0 || model_.nodes[position].kind != node.kind);
    if (folded) position = producers[successor->second];

    Placement placement{.reason = position < 0 ? "no output depends on it"
                                               : "a view or a constant: needs no kernel"};
    if (position >= 0 && by_node_.contains(position)) placement = by_node_.at(position);
    if (folded && position >= 0)
      placement.reason = fmt::format("folded into '{}'", model_.nodes[position].name);
    placement.node = node.name;
    placement.op = node.kind;
    placements.push_back(std::move(placement));
  }
  return placements;
}

}  // namespace anygpu::detail
