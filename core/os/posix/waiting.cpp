#include "os/waiting.hpp"

namespace anygpu::detail::os {

void wait_for_change(const std::atomic<unsigned>& value, unsigned seen) { value.wait(seen); }

void wake_waiters(std::atomic<unsigned>& value) { value.notify_all(); }

}  // namespace anygpu::detail::os
