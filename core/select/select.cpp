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

void check_size(const Storage& storage, const DeviceInfo& device) {
  if (padded_bytes(storage.bytes()) <= device.max_buffer_bytes) return;
  fail<UnsupportedError>("a tensor needs {} bytes and one buffer holds at most {}",
                         padded_bytes(storage.bytes()), device.max_buffer_bytes);
}

}  // namespace

std::vector<Step> select(const Instruction& instruction, Function& function, const Target& target) {
  std::vector<Step> steps;
  for (const Instruction& legal : legalize(instruction, function, target)) {
    Step step = target.capabilities.takes_primitives ? whole_primitive(legal) : launch_for(legal, target);
    for (const StorageId storage : step.storages)
      check_size(function.storages[storage], target.capabilities.info);
    if (legal.is<Gather>()) {
      step.check = {legal.inputs.back().storage, legal.inputs[0].size(1),
                    legal.nodes.empty() ? -1 : legal.nodes[0]};
    }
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
