#include "os/processor.hpp"

#include <sched.h>
#include <sys/auxv.h>

#include <algorithm>

namespace anygpu::detail::os {
namespace {

std::vector<int> allowed_cores() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return {};
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

}  // namespace

int usable_cores() { return std::max(static_cast<int>(allowed_cores().size()), 1); }

std::vector<int> big_cores() { return big_cores(allowed_cores(), "/sys/devices/system/cpu"); }

void stay_on_cores(std::span<const int> cores) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int core : cores) CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

bool has_arm_dot_product() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

}  // namespace anygpu::detail::os
