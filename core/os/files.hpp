#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace anygpu::detail::os {

/// Empty unless it is a regular file that can be read.
std::optional<std::string> read_file(const std::filesystem::path& path);

/// Makes the folder and the file. Whatever happens meanwhile, readers see all the old text or all the new. A
/// process that is killed leaves a file that ends in ".partial".
std::error_code replace_file(const std::filesystem::path& path, std::string_view text);

/// Makes the folder if need be, and says why no file can be made in it, if so.
std::error_code check_writable(const std::filesystem::path& folder);

}  // namespace anygpu::detail::os
