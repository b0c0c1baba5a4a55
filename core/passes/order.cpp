// Passes that need only the dependencies between instructions.
#include <algorithm>
#include <map>
#include <set>

#include "passes/passes.hpp"

namespace anygpu::detail {

Uses::Uses(const Function& function)
    : writers(function.storages.size()),
      readers(function.storages.size()),
      is_output(function.storages.size()) {
  for (const StorageId output : function.outputs) is_output[output] = true;
  for (const StorageId cache : function.caches) is_output[cache] = true;
  for (int position = 0; position < std::ssize(function.instructions); ++position) {
    const Instruction& instruction = function.instructions[position];
    writers[instruction.output.storage].push_back(position);
    for (const View& view : instruction.reads()) readers[view.storage].insert(position);
  }
}

void remove_dead_code(Function& function) {
  std::vector<bool> live(function.storages.size());
  for (const StorageId output : function.outputs) live[output] = true;
  for (const StorageId cache : function.caches) live[cache] = true;
  for (auto instruction = function.instructions.rbegin(); instruction != function.instructions.rend();
       ++instruction) {
    if (!live[instruction->output.storage]) continue;
    for (const View& view : instruction->reads()) live[view.storage] = true;
  }
  std::erase_if(function.instructions,
                [&](const Instruction& instruction) { return !live[instruction.output.storage]; });
}

void group_by_device(Function& function) {
  const Uses uses(function);
  std::vector<Instruction>& instructions = function.instructions;
  std::vector<std::size_t> waiting_for(instructions.size());
  for (std::size_t storage = 0; storage < uses.readers.size(); ++storage) {
    for (const int reader : uses.readers[storage]) waiting_for[reader] += uses.writers[storage].size();
  }
  std::map<int, std::set<int>> ready;  // By device.
  for (int position = 0; position < std::ssize(instructions); ++position) {
    if (waiting_for[position] == 0) ready[instructions[position].device].insert(position);
  }

  std::vector<Instruction> ordered;
  while (!ready.empty()) {
    std::set<int>& here = ready.begin()->second;
    const int device = ready.begin()->first;
    while (!here.empty()) {
      ordered.push_back(std::move(instructions[here.extract(here.begin()).value()]));
      for (const int reader : uses.readers[ordered.back().output.storage]) {
        if (--waiting_for[reader] == 0) ready[instructions[reader].device].insert(reader);
      }
    }
    ready.erase(device);
  }
  instructions = std::move(ordered);
}

}  // namespace anygpu::detail
