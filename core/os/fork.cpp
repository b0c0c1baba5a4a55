#include "os/fork.hpp"

#include <pthread.h>

namespace anygpu::detail::os {
namespace {

std::atomic<unsigned> generation = 1;
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

unsigned fork_generation() { return generation.load(std::memory_order_relaxed); }

bool ForkAwareMutex::lock_unless_orphaned() {
  for (unsigned holder = 0; !holder_.compare_exchange_strong(holder, fork_generation()); holder = 0) {
    if (holder != fork_generation()) return false;
    holder_.wait(holder);
  }
  return true;
}

void ForkAwareMutex::unlock() {
  holder_ = 0;
  holder_.notify_one();
}

}  // namespace anygpu::detail::os
