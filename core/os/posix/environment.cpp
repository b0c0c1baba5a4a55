#include "os/environment.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace anygpu::detail::os {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? std::optional<std::string>(value) : std::nullopt;
}

void set_environment(const char* name, const char* value) { value ? setenv(name, value, 1) : unsetenv(name); }

std::vector<std::string> program_arguments(int argc, const char* const* argv) { return {argv, argv + argc}; }

std::filesystem::path user_cache_folder() {
  if (std::string folder = environment("XDG_CACHE_HOME").value_or(""); !folder.empty()) return folder;
  const std::filesystem::path home = environment("HOME").value_or("");
  return home.empty() ? home : home / ".cache";
}

bool is_null_device(const std::filesystem::path& path) { return path / "" == "/dev/null/"; }

std::string system_name() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} on {}", system.sysname, system.release, system.machine);
}

bool is_stderr_a_terminal() { return isatty(STDERR_FILENO) != 0; }

void write_to_stderr(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

bool matches_wildcards(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace anygpu::detail::os
