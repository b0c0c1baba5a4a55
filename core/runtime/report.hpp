#pragma once

#include <map>
#include <span>
#include <vector>

#include "anygpu/session.hpp"
#include "graph/simplify.hpp"
#include "runtime/plan.hpp"

namespace anygpu::detail {

/// Says, from the plans of a model's segments, where each node of the user's graph runs and why.
class PlacementReport {
 public:
  /// `model` is the simplified one that the plans' node numbers refer to.
  PlacementReport(const Model& model, std::span<const Target> targets) : model_(model), targets_(targets) {}

  void add(const Plan& plan);
  std::vector<Placement> for_nodes(const std::vector<Node>& declared, const Absorbed& absorbed) const;

 private:
  const Model& model_;
  std::span<const Target> targets_;
  std::map<int, Placement> by_node_;
};

}  // namespace anygpu::detail
