#include "select/select.hpp"

#include "base/fail.hpp"
#include "select/candidates.hpp"
#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

Step whole_primitive(Instruction instruction, const Function& function) {
  std::vector<View> operands = instruction.reads();
  operands.push_back(instruction.output);
  std::vector<StorageId> storages;
  for (const View& view : operands) {
    storages.push_back(view.storage);
    instruction.forms.push_back(function.form_of(view));
  }
  for (Instruction& companion : instruction.companions) {
    Step own = whole_primitive(companion, function);
    companion = std::get<Instruction>(std::move(own.work));
    storages.insert(storages.end(), own.storages.begin(), own.storages.end());
    instruction.forms.insert(instruction.forms.end(), companion.forms.begin(), companion.forms.end());
  }
  return {std::move(instruction), std::move(storages)};
}

/// A view of panels reaches past its array, into columns that no kernel reads.
void trim_bindings(Launch& launch, const std::vector<StorageId>& storages, const Function& function) {
  for (std::size_t i = 0; i < storages.size(); ++i) {
    Launch::Binding& binding = launch.bindings[i];
    const std::size_t available = padded_bytes(function.storages[storages[i]].bytes());
    binding.first_byte = std::min(binding.first_byte, available - array_alignment);
    binding.bytes = std::min(binding.bytes, available - binding.first_byte);
  }
}

void check_size(const Storage& storage, const DeviceInfo& device) {
  if (padded_bytes(storage.bytes()) <= device.max_buffer_bytes) return;
  fail<UnsupportedError>("a tensor needs {} bytes, and one buffer holds at most {}",
                         padded_bytes(storage.bytes()), device.max_buffer_bytes);
}

/// Cuts a launch into boxes of work-groups, so that each fits one submission and the device's grid.
void add_in_pieces(Step step, const Target& target, std::vector<Step>& steps) {
  const auto* whole = std::get_if<Launch>(&step.work);
  if (!whole) return steps.push_back(std::move(step));
  auto wanted = static_cast<Index>(cost_of(step.workload) / target.tuning.max_submission_cost) + 1;
  Shape share(3);
  Shape pieces(3);
  for (Index axis = 2; axis >= 0; --axis) {
    const Index groups = whole->groups[axis];
    share[axis] = std::min(ceil_div(groups, wanted), target.capabilities.max_groups_per_axis);
    pieces[axis] = ceil_div(groups, share[axis]);
    wanted = ceil_div(wanted, pieces[axis]);
  }
  const Index count = element_count(pieces);
  if (count == 1) return steps.push_back(std::move(step));
  step.workload.flops /= count;
  step.workload.bytes /= count;
  for (Index piece = 0; piece < count; ++piece) {
    auto& launch = std::get<Launch>(steps.emplace_back(step).work);
    for (Index axis = 0, rest = piece; axis < 3; rest /= pieces[axis++]) {
      const Index first = rest % pieces[axis] * share[axis];
      launch.params.end()[axis - 3] = static_cast<std::int32_t>(first);
      launch.groups[axis] = static_cast<std::uint32_t>(std::min(share[axis], whole->groups[axis] - first));
    }
  }
}

}  // namespace

Legalized legal_form(const Instruction& instruction, Function& function, const Target& target) {
  if (target.capabilities.is_reference) return {&instruction, &target, {instruction}};
  check_size(function.storages[instruction.output.storage], target.capabilities.info);
  const auto tuned = target.winners.empty()
                         ? target.winners.end()
                         : target.winners.find(signature_of(instruction, function, target.tuning));
  const Target& chosen = tuned == target.winners.end() ? target : *tuned->second;
  return {&instruction, &chosen, legalize(instruction, function, chosen)};
}

std::vector<Step> steps_for(const Legalized& legalized, const Function& function) {
  const Capabilities& capabilities = legalized.target->capabilities;
  if (capabilities.is_reference) return {whole_primitive(*legalized.whole, function)};
  std::vector<Step> steps;
  std::vector<Workload> workloads = workloads_of(*legalized.whole, legalized.parts, function);
  for (auto workload = workloads.begin(); const Instruction& part : legalized.parts) {
    const auto* matmul = std::get_if<MatMul>(&part.primitive);
    Step step = capabilities.takes_primitives || (matmul && matmul->by_library)
                    ? whole_primitive(part, function)
                    : launch_for(part, function, *legalized.target);
    for (const StorageId storage : step.storages) check_size(function.storages[storage], capabilities.info);
    if (auto* launch = std::get_if<Launch>(&step.work)) trim_bindings(*launch, step.storages, function);
    if (part.is<Gather>()) step.fault = part.inputs.back().storage;
    step.workload = std::move(*workload++);
    add_in_pieces(std::move(step), *legalized.target, steps);
  }
  return steps;
}

std::vector<Step> select(const Instruction& instruction, Function& function, const Target& target) {
  return steps_for(legal_form(instruction, function, target), function);
}

std::optional<std::string> refusal(const Instruction& instruction, Function& function, const Target& target) {
  const std::size_t storage_count = function.storages.size();
  std::optional<std::string> reason;
  try {
    select(instruction, function, target);
  } catch (const UnsupportedError& error) {
    reason = fmt::format("{} cannot run it: {}", target.capabilities.info.id, error.what());
  }
  function.storages.resize(storage_count);
  return reason;
}

}  // namespace anygpu::detail
