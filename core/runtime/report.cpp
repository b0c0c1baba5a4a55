#include "runtime/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

std::string_view why_no_kernel(const Node& node, bool is_run) {
  if (!is_run && node.kind != "Identity") return "no output depends on it";
  return find_op(node.kind).lower ? "a view or a constant: needs no kernel"
                                  : "control: needs no kernel of its own";
}

}  // namespace

Placement& PlacementReport::entry(const Model& owner, int node) {
  Placement& placement = &owner == &model_ ? by_node_[node] : inner_[owner.nodes[node].label()];
  placement.node = owner.nodes[node].name;
  placement.op = owner.nodes[node].shown_kind();
  return placement;
}

void PlacementReport::add(const Model& owner, const Plan& plan, std::span<const Target> targets) {
  const auto id_of = [&](int device) { return targets[device].capabilities.info.id; };
  for (const Instruction& instruction : plan.function.instructions) {
    for (const int node : instruction.nodes) {
      Placement& placement = entry(owner, node);
      if (!placement.device.empty()) continue;
      const int first = instruction.nodes[0];
      placement.device = id_of(instruction.device);
      placement.reason =
          node == first ? "supported" : fmt::format("fused into '{}'", owner.nodes[first].name);
    }
  }
  for (const Fallback& fallback : plan.fallbacks) {
    Placement& placement = entry(owner, fallback.node);
    placement.device = id_of(fallback.device);
    placement.reason = fallback.reason;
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
    const bool folded = successor != absorbed.end() && position < 0;
    if (folded) position = producers[successor->second];

    Placement placement{.reason = std::string(why_no_kernel(node, position >= 0))};
    if (by_node_.contains(position)) placement = by_node_.at(position);
    if (folded && position >= 0)
      placement.reason = fmt::format("folded into '{}'", model_.nodes[position].name);
    placement.node = node.name;
    placement.op = node.shown_kind();
    placements.push_back(std::move(placement));
  }
  for (const auto& [label, placement] : inner_) placements.push_back(placement);
  return placements;
}

}  // namespace anygpu::detail
