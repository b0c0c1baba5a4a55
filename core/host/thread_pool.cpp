#include "host/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>

namespace anygpu::detail {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// The gap between two kernels is far shorter than a sleep and a wake-up.
void await_change(const std::atomic<unsigned>& value, unsigned seen) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (value == seen && std::chrono::steady_clock::now() < deadline) {
  }
  value.wait(seen);
}

}  // namespace

ThreadPool::ThreadPool(int threads) {
  const int count = threads > 0 ? threads : usable_cores();
  for (int i = 1; i < count; ++i) workers_.emplace_back([this] { serve(); });
}

ThreadPool::~ThreadPool() {
  body_ = nullptr;
  ++round_;
  round_.notify_all();
}

void ThreadPool::serve() {
  for (unsigned round = 0;; ++round) {
    await_change(round_, round);
    if (!body_) return;
    take_items();
    if (--busy_ == 0) busy_.notify_one();
  }
}

void ThreadPool::take_items() {
  // Shares shrink as the work runs out: neighbouring items stay on one core, and all cores end together.
  const Index parts = 2 * (std::ssize(workers_) + 1);
  for (Index begin = next_; begin < count_;) {
    const Index end = begin + ceil_div(count_ - begin, parts);
    if (!next_.compare_exchange_weak(begin, end)) continue;
    for (; begin < end; ++begin) (*body_)(begin);
  }
}

void ThreadPool::run(Index count, const std::function<void(Index)>& body) {
  if (workers_.empty() || count == 1) {
    for (Index item = 0; item < count; ++item) body(item);
    return;
  }
  const std::scoped_lock lock(turn_);
  body_ = &body;
  count_ = count;
  next_ = 0;
  busy_ = static_cast<unsigned>(workers_.size());
  ++round_;
  round_.notify_all();
  take_items();
  for (unsigned busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
}

}  // namespace anygpu::detail
