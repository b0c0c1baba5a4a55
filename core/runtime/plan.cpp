#include "runtime/plan.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "select/f16_storage.hpp"
#include "select/rotate_launch.hpp"
#include "select/unfuse.hpp"
#include "select/whole_words.hpp"

namespace anygpu::detail {
namespace {

void select_stages(Plan& plan, std::span<const Target> targets) {
  std::vector<Legalized> instructions;
  instructions.reserve(plan.function.instructions.size());
  for (const Instruction& instruction : plan.function.instructions)
    instructions.push_back(legal_form(instruction, plan.function, targets[instruction.device]));
  if (std::ranges::any_of(targets, [](const Target& target) { return target.tuning.f16_storage; }))
    store_as_f16(instructions, plan.function);
  write_whole_words(instructions, plan.function);
  share_rotation_launches(instructions);

  std::set<std::pair<StorageId, int>> arrived;
  double cost = 0;
  for (const Legalized& legalized : instructions) {
    const int device = legalized.whole->device;
    const auto start_stage = [&] {
      plan.stages.push_back({device});
      cost = 0;
    };
    if (plan.stages.empty() || plan.stages.back().device != device) start_stage();
    for (const View& view : legalized.whole->reads()) {
      const auto source = plan.made_on.find(view.storage);
      if (source == plan.made_on.end() || source->second == device) continue;
      if (arrived.emplace(view.storage, device).second) plan.stages.back().arrivals.push_back(view.storage);
    }
    for (Step& step : steps_for(legalized, plan.function)) {
      if (cost > 0 && cost + cost_of(step.workload) > legalized.target->tuning.max_submission_cost)
        start_stage();
      cost += cost_of(step.workload);
      plan.stages.back().steps.push_back(std::move(step));
    }
    plan.made_on[legalized.whole->output.storage] = device;
  }
}

/// The selector would only take such an instruction apart again.
std::optional<std::string> lacks_bindings(const Instruction& instruction, const Capabilities& capabilities) {
  if (bindings_of(instruction, capabilities) <= capabilities.max_bindings) return std::nullopt;
  return "the fused kernel would need more buffers than the device binds";
}

/// Rewrites fused instructions into fewer. That pays on a GPU, where a launch is dear and a small one leaves
/// most cores idle, and on any device for a decoder.
void save_launches(Function& function, std::span<const Target> targets) {
  const Refusal refuses = [&](const Instruction& instruction, int device) {
    return refusal(instruction, function, targets[device]);
  };
  const Refusal refuses_on_cpu = [&](const Instruction& instruction, int device) {
    const bool gains =
        targets[device].tuning.saves_launches && !targets[device].capabilities.takes_primitives;
    return gains ? refuses(instruction, device) : "the device does better with separate launches";
  };
  const auto has = [&](auto test) { return std::ranges::any_of(function.instructions, test); };
  const bool turns_heads = has([](const Instruction& each) {
    const auto* rotate = std::get_if<Rotate>(&each.primitive);
    return rotate && rotate->turned > 0;
  });
  if (turns_heads) merge_rotations(function, refuses);
  const bool has_gpu =
      std::ranges::any_of(targets, [](const Target& target) { return target.tuning.saves_launches; });
  if (has_gpu || turns_heads) merge_sibling_products(function, turns_heads ? refuses : refuses_on_cpu);
  if (has([](const Instruction& each) { return each.is<MatMul>(); })) merge_into_products(function, refuses);
  if (has_gpu) merge_borders(function, refuses_on_cpu);
}

/// Most functions run whole on the first device. Trying that outright saves asking about each instruction and
/// each fusion.
std::optional<Plan> plan_on_first(Function function, std::span<const Target> targets) {
  Plan plan{std::move(function)};
  fuse(plan.function, [&](const Instruction& instruction, int device) {
    return lacks_bindings(instruction, targets[device].capabilities);
  });
  try {
    save_launches(plan.function, targets.first(1));
    select_stages(plan, targets);
    return plan;
  } catch (const UnsupportedError&) {
    return std::nullopt;
  }
}

}  // namespace

Plan make_plan(Function function, std::span<const Target> targets, const NodeLabel& label, bool optimize) {
  remove_dead_code(function);
  if (optimize) {
    allow_approximations(function);
    recognize_attention(function);
    share_repeated_work(function);
  }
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
  const Refusal refuses_fused = [&](const Instruction& instruction, int device) {
    const std::optional<std::string> reason = lacks_bindings(instruction, targets[device].capabilities);
    return reason ? reason : refuses(instruction, device);
  };
  if (optimize) {
    fuse(plan.function, refuses_fused);
    save_launches(plan.function, targets);
  }
  group_by_device(plan.function);
  select_stages(plan, targets);
  return plan;
}

}  // namespace anygpu::detail
