#pragma once

#include <map>
#include <span>
#include <vector>

#include "anygpu/types/session.hpp"
#include "graph/simplify.hpp"
#include "runtime/plan.hpp"

namespace anygpu::detail {

/// Says, from the plans of a model's segments, where each node of the user's graph runs and why.
class PlacementReport {
 public:
  /// `model` is the simplified one.
  explicit PlacementReport(const Model& model) : model_(model) {}

  /// `owner` is the model or a subgraph, whichever the plan's node numbers refer to.
  void add(const Model& owner, const Plan& plan, std::span<const Target> targets);

  /// The declared nodes in order, then the nodes of subgraphs that launched something.
  std::vector<Placement> for_nodes(const std::vector<Node>& declared, const Absorbed& absorbed) const;

 private:
  Placement& entry(const Model& owner, int node);

  const Model& model_;
  std::map<int, Placement> by_node_;
  std::map<std::string, Placement> inner_;
};

}  // namespace anygpu::detail
