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

}  // namespace

Plan make_plan(Function function, std::span<const Target> targets, const NodeLabel& label, bool optimize) {
  Plan plan{std::move(function)};
  const Refusal refuses = [&](const Instruction& instruction, int device) {
    return refusal(instruction, plan.function, targets[device]);
  };
  const int device_count = static_cast<int>(targets.size());
  remove_dead_code(plan.function);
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
