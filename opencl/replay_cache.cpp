#include "replay_cache.hpp"

#include <utility>

#include "replay_source.hpp"
#include "stream.hpp"

namespace anygpu::detail::opencl {

bool ReplayCache::enqueue(Dispatches dispatches, OpenClStream& stream, ReplaySource& source) {
  const std::scoped_lock lock(mutex_);
  const auto [position, is_new] = entries_.try_emplace(stream.id());
  if (is_new) return false;
  auto& [was_recorded, replay] = position->second;
  if (!std::exchange(was_recorded, true)) replay = source.record(dispatches, stream.queue());
  try {
    return replay && replay->enqueue(stream.queue());
  } catch (const DeviceError&) {
    // Some launches may have overwritten their inputs, so only a later run can do without the replay.
    source.give_up();
    throw;
  }
}

void ReplayCache::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

}  // namespace anygpu::detail::opencl
