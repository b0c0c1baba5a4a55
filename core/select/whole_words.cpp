#include "select/whole_words.hpp"

#include <map>

#include "select/legalize.hpp"

namespace anygpu::detail {

void write_whole_words(std::span<Legalized> instructions, Function& function) {
  struct Ragged {
    View wide;
    int writers_left = 0;
  };
  std::map<StorageId, Ragged> ragged;
  for (const Legalized& legalized : instructions) {
    const Capabilities& capabilities = legalized.target->capabilities;
    if (capabilities.has_narrow_stores) continue;
    for (const Instruction& part : legalized.parts) {
      const View& output = part.output;
      if (!is_narrow(function.form_of(output)) || has_whole_vectors(output.layout, capabilities) ||
          ragged.contains(output.storage))
        continue;
      // The last word may reach into the array's slack.
      ragged[output.storage] = {function.allocate(
          output.type, Layout::row_major({round_up(function.storages[output.storage].count, 4)}))};
    }
  }
  if (ragged.empty()) return;

  for (const Legalized& legalized : instructions) {
    for (const Instruction& part : legalized.parts) {
      if (const auto found = ragged.find(part.output.storage); found != ragged.end())
        ++found->second.writers_left;
    }
  }
  for (Legalized& legalized : instructions) {
    for (Instruction& part : std::exchange(legalized.parts, {})) {
      const auto found = ragged.find(part.output.storage);
      legalized.parts.push_back(std::move(part));
      if (found == ragged.end()) continue;
      auto& [wide, writers_left] = found->second;
      legalized.parts.back().output.storage = wide.storage;
      if (--writers_left > 0) continue;
      for (Instruction& pack : legalize(copy_instruction(wide, {found->first, wide.type, wide.layout}),
                                        function, *legalized.target))
        legalized.parts.push_back(std::move(pack));
    }
  }
}

}  // namespace anygpu::detail
