#include "device/hazards.hpp"

#include <algorithm>

namespace anygpu::detail {

bool Hazards::needs_barrier(const Launch& launch, std::span<const BufferRange> ranges) {
  // No device runs more at once, and the search stays short.
  constexpr std::size_t most_open = 256;
  std::vector<Access> accesses;
  bool clashes = open_.size() > most_open;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    const Launch::Binding& binding = launch.bindings[i];
    const std::size_t begin = ranges[i].offset + binding.first_byte;
    const Access& next =
        accesses.emplace_back(ranges[i].buffer, begin, begin + binding.bytes, binding.is_written);
    clashes = clashes || std::ranges::any_of(open_, [&](const Access& earlier) {
                return earlier.buffer == next.buffer && (earlier.writes || next.writes) &&
                       earlier.begin < next.end && next.begin < earlier.end;
              });
  }
  if (clashes) open_.clear();
  open_.insert(open_.end(), accesses.begin(), accesses.end());
  return clashes;
}

}  // namespace anygpu::detail
