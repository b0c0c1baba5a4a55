#include "os/processor.hpp"

#include <bit>

#include "os/windows/win32.hpp"

namespace anygpu::detail::os {

int usable_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  // There is no mask for a process that spans several groups of 64 cores.
  return own != 0 ? std::popcount(own) : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

/// The small cores of x86 CPUs are fast enough to help.
std::vector<int> big_cores() { return {}; }

void stay_on_cores(std::span<const int>) {}

bool has_arm_dot_product() { return false; }

}  // namespace anygpu::detail::os
