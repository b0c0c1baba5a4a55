#pragma once

#include <filesystem>
#include <string>

#include "anygpu/export.hpp"

namespace anygpu::detail::os {

/// The value of an environment variable, or null.
const char* environment(const char* name);
void set_environment(const char* name, const char* value);

/// Where this user's programs keep their caches. Empty if the environment names no such folder.
std::filesystem::path user_cache_folder();

/// How many cores this process may run on.
int usable_cores();

/// False on any CPU but a 64-bit Arm with the instruction SDOT.
bool has_arm_dot_product();

ANYGPU_API bool is_stderr_a_terminal();

/// Whether `name` matches a pattern with the shell's wildcards.
ANYGPU_API bool matches_wildcards(const std::string& pattern, const std::string& name);

}  // namespace anygpu::detail::os
