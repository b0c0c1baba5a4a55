#include "os/environment.hpp"

#include <fnmatch.h>
#include <sched.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstdlib>

namespace anygpu::detail::os {

const char* environment(const char* name) { return std::getenv(name); }

void set_environment(const char* name, const char* value) { setenv(name, value, 1); }

std::filesystem::path user_cache_folder() {
  if (const char* folder = environment("XDG_CACHE_HOME"); folder && *folder) return folder;
  if (const char* home = environment("HOME"); home && *home) return std::filesystem::path(home) / ".cache";
  return {};
}

bool has_arm_dot_product() {
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

bool is_stderr_a_terminal() { return isatty(STDERR_FILENO) != 0; }

bool matches_wildcards(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace anygpu::detail::os
