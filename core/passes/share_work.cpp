// Sharing a result elsewhere would keep it from fusing, and would keep it alive for longer.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

/// The inputs that are alike from layer to layer.
std::span<View> shared_inputs(Instruction& instruction) {
  const std::span inputs(instruction.inputs);
  if (instruction.is<Rotate>()) return inputs.subspan(1);
  return instruction.is<Attention>() ? inputs.subspan(Attention::first_operand) : std::span<View>();
}

}  // namespace

void share_repeated_work(Function& function) {
  const auto has_any = [](Instruction& each) { return !shared_inputs(each).empty(); };
  if (std::ranges::count_if(function.instructions, has_any) < 2) return;
  const Uses uses(function);
  std::vector<StorageId> first_alike(function.storages.size());
  std::iota(first_alike.begin(), first_alike.end(), 0);
  std::map<std::string, StorageId> known;
  const auto note = [&](StorageId id, const std::string& contents) {
    first_alike[id] =
        known.try_emplace(fmt::format("{} {}", name_of(function.storages[id].form), contents), id)
            .first->second;
  };
  for (StorageId id = 0; id < std::ssize(function.storages); ++id) {
    if (const ConstantPtr& constant = function.storages[id].constant) note(id, constant->key.hex());
  }
  for (Instruction& instruction : function.instructions) {
    for (View& view : shared_inputs(instruction)) view.storage = first_alike[view.storage];
    const StorageId result = instruction.output.storage;
    if (uses.writers[result].size() != 1 || !is_describable(instruction)) continue;
    note(result, describe(instruction, [&](StorageId read) { return fmt::to_string(first_alike[read]); }));
  }
  remove_dead_code(function);
}

}  // namespace anygpu::detail
