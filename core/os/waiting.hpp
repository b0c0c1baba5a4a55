#pragma once

#include <atomic>

// In the place of an atomic's own `wait` and `notify_all`, which in MinGW's g++ 12 lose wake-ups.
namespace anygpu::detail::os {

void wait_for_change(const std::atomic<unsigned>& value, unsigned seen);
void wake_waiters(std::atomic<unsigned>& value);

}  // namespace anygpu::detail::os
