#include "timestamps.hpp"

#include <cmath>

namespace anygpu::detail::vulkan {
namespace {

/// A pool cannot be empty.
std::uint32_t queries_for(std::size_t launches) { return 2 * std::max<std::size_t>(launches, 1); }

}  // namespace

std::uint32_t timestamp_bits(const Context& context) {
  const FoundDevice& found = context.found();
  return found.physical.getQueueFamilyProperties()[found.queue_family].timestampValidBits;
}

Timestamps::Timestamps(const Context& context, const CommandList& commands, std::size_t launches)
    : context_(context),
      pool_(context.device(), {.queryType = vk::QueryType::eTimestamp, .queryCount = queries_for(launches)}) {
  commands->resetQueryPool(*pool_, 0, queries_for(launches));
}

void Timestamps::write(const CommandList& commands) {
  commands->writeTimestamp(vk::PipelineStageFlagBits::eBottomOfPipe, *pool_, written_++);
}

Timings Timestamps::read() const {
  Timings timings{.from_device = true};
  if (written_ == 0) return timings;
  const auto [status, results] =
      pool_.getResults<std::uint64_t>(0, written_, written_ * sizeof(std::uint64_t), sizeof(std::uint64_t),
                                      vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait);
  const std::vector<std::uint64_t>& ticks = results;  // Older compilers cannot capture a binding.
  const double period = context_.found().physical.getProperties().limits.timestampPeriod;
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - timestamp_bits(context_));
  // Step by step, so that a narrow counter may wrap any number of times in one submission.
  std::uint64_t elapsed = 0;
  const auto advance_to = [&](std::size_t i) {
    if (i > 0) elapsed += (ticks[i] - ticks[i - 1]) & mask;
    return std::llround(static_cast<double>(elapsed) * period);
  };
  for (std::size_t i = 0; i < ticks.size(); i += 2)
    timings.intervals.push_back({advance_to(i), advance_to(i + 1)});
  return timings;
}

}  // namespace anygpu::detail::vulkan
