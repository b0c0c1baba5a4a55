#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace anygpu::cli {

/// Throws InputError, with the path, if it cannot. The file may be a pipe.
std::string read_text(const std::filesystem::path& path);

/// Without a byte-order mark, trailing spaces or trailing empty lines.
std::vector<std::string> read_lines(const std::filesystem::path& path);

/// Writes the text and a line end.
void write_file(const std::filesystem::path& path, const std::string& text);

}  // namespace anygpu::cli
