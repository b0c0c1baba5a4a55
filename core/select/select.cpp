#include "select/select.hpp"

#include "base/fail.hpp"
#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

Step whole_primitive(const Instruction& instruction) {
  Step step{instruction};
  for (const View& view : instruction.reads()) step.storages.push_back(view.storage);
  step.storages.push_back(instruction.output.storage);
  return step;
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
  fail<UnsupportedError>("a tensor needs {} bytes and one buffer holds at most {}",
                         padded_bytes(storage.bytes()), device.max_buffer_bytes);
}

}  // namespace

std::vector<Step> select(const Instruction& instruction, Function& function, const Target& target) {
  if (target.capabilities.is_reference) return {whole_primitive(instruction)};
  check_size(function.storages[instruction.output.storage], target.capabilities.info);
  std::vector<Step> steps;
  const std::vector<Instruction> parts = legalize(instruction, function, target);
  std::vector<Workload> workloads = workloads_of(instruction, parts);
  for (const Instruction& legal : parts) {
    Step step = target.capabilities.takes_primitives ? whole_primitive(legal) : launch_for(legal, target);
    for (const StorageId storage : step.storages)
      check_size(function.storages[storage], target.capabilities.info);
    if (auto* launch = std::get_if<Launch>(&step.work)) trim_bindings(*launch, step.storages, function);
    if (const auto* gather = std::get_if<Gather>(&legal.primitive)) {
      step.check = {legal.inputs.back().storage, gather->all_choices.value_or(legal.inputs[0].size(1)),
                    legal.nodes.empty() ? -1 : legal.nodes[0]};
    }
    step.workload = std::move(workloads[steps.size()]);
    steps.push_back(std::move(step));
  }
  return steps;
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
