#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "anygpu/export.hpp"

namespace anygpu::detail::os {

/// The value of an environment variable, in UTF-8.
ANYGPU_API std::optional<std::string> environment(const char* name);
/// A null value removes the variable.
void set_environment(const char* name, const char* value);

/// What `main` was given, in UTF-8.
ANYGPU_API std::vector<std::string> program_arguments(int argc, const char* const* argv);

/// Where this user's programs keep their caches. Empty if the environment names no such folder.
std::filesystem::path user_cache_folder();

/// "/dev/null" is that on every system, and "NUL" on Windows too.
bool is_null_device(const std::filesystem::path& path);

/// Such as "Linux 6.1.0 on aarch64".
ANYGPU_API std::string system_name();

/// Whether standard error is a terminal that understands escape sequences.
ANYGPU_API bool is_stderr_a_terminal();
/// Ignores a failure, since there is nowhere left to tell of it.
ANYGPU_API void write_to_stderr(std::string_view text);

/// Whether `name` matches a pattern with the shell's wildcards.
ANYGPU_API bool matches_wildcards(const std::string& pattern, const std::string& name);

}  // namespace anygpu::detail::os
