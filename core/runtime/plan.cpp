#include "runtime/plan.hpp"

#include <set>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

void select_stages(Plan& plan, std::span<const Target> targets) {
  std::set<std::pair<StorageId, int>> arrived;
  for (const Instruction& instruction : plan.function.instructions) {
    const int device = instruction.device;
    if (plan.stages.empty() || plan.stages.back().device != device) plan.stages.push_back({device});
    Stage& stage = plan.stages.back();
    for (const View& view : instruction.reads()) {
      const auto source = plan.made_on.find(view.storage);
      if (source == plan.made_on.end() || source->second == device) continue;
      if (arrived.emplace(view.storage, device).second) stage.arrivals.push_back(view.storage);
    }
    for (Step& step : select(instruction, plan.function, targets[device]))
      stage.steps.push_back(std::move(step));
    plan.made_on[instruction.output.storage] = device;
  }
}

/// Most functions run whole on the first device. Trying that outright saves asking about each instruction and
/// each fusion.
std::optional<Plan> plan_on_first(Function function, std::span<const Target> targets) {
  Plan plan{std::move(function)};
  fuse(plan.function, [&](const Instruction& instruction, int device) {
    // Two more for the output and for what a kernel may add.
    const bool is_roomy = std::ssize(instruction.inputs) + std::ssize(instruction.tail.operands) + 2 <=
                          targets[device].capabilities.max_bindings;
    return is_roomy ? std::nullopt : refusal(instruction, plan.function, targets[device]);
  });
  try {
    select_stages(plan, targets);
    return plan;
  } catch (const UnsupportedError&) {
    return std::nullopt;
  }
}

}  // namespace

Plan make_plan(Function function, std::span<const Target> targets, const NodeLabel& label, bool optimize) {
  remove_dead_code(function);
  if (std::optional<Plan> plan = optimize ? plan_on_first(function, targets) : std::nullopt)
    return std::move(*plan);

  Plan plan{std::move(function)};
  const Refusal refuses = [&](const Instruction& instruction, int device) {
    return refusal(instruction, plan.function, targets[device]);
  };
  const int device_count = static_cast<int>(targets.size());
  plan.fallbacks = place(plan.function, device_count, refuses);
  for (const Fallback& fallback : plan.fallbacks) {
    if (fallback.device == device_count)
      fail<UnsupportedError>("{}: {}", label(fallback.node), fallback.reason);
  }
  if (optimize) fuse(plan.function, refuses);
  group_by_device(plan.function);
  select_stages(plan, targets);
  return plan;
}

}  // namespace anygpu::detail
