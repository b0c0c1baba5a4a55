#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "passes/passes.hpp"
#include "select/select.hpp"

namespace anygpu::detail {

/// Consecutive steps on one device, which are submitted together.
struct Stage {
  int device;
  std::vector<StorageId> arrivals;  ///< What other devices computed, to be copied here first.
  std::vector<Step> steps;
};

/// All that can be decided without touching a device.
struct Plan {
  Function function;  ///< Its instructions are placed and fused.
  std::vector<Stage> stages;
  std::map<StorageId, int> made_on;  ///< The device of each computed storage.
  std::vector<Fallback> fallbacks;
};

/// Names a graph node in a message.
using NodeLabel = std::function<std::string(int node)>;

/// `targets` are in order of preference. Throws UnsupportedError if none takes some instruction.
Plan make_plan(Function function, std::span<const Target> targets, const NodeLabel& label,
               bool optimize = true);

}  // namespace anygpu::detail
