#include "device/stream_pool.hpp"

namespace anygpu::detail {

StreamPtr StreamPool::lend() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(make_());
  Stream* stream = idle_.back().release();
  idle_.pop_back();
  lock.unlock();
  return {stream, [this](Stream* lent) { take_back(std::unique_ptr<Stream>(lent)); }};
}

void StreamPool::take_back(std::unique_ptr<Stream> stream) noexcept {
  try {
    stream->wait();
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(stream));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a stream that fails is not used again.
  }
}

}  // namespace anygpu::detail
