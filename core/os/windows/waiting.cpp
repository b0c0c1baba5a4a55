#include "os/waiting.hpp"

#include "os/windows/win32.hpp"

namespace anygpu::detail::os {

void wait_for_change(const std::atomic<unsigned>& value, unsigned seen) {
  while (value == seen)
    WaitOnAddress(const_cast<std::atomic<unsigned>*>(&value), &seen, sizeof seen, INFINITE);
}

void wake_waiters(std::atomic<unsigned>& value) { WakeByAddressAll(&value); }

}  // namespace anygpu::detail::os
