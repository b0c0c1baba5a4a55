#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

namespace anygpu::cli {

/// Throws InputError, with the path, if it cannot. The file may be a pipe.
std::string read_text(const std::filesystem::path& path);

/// Without a byte-order mark, trailing spaces or trailing empty lines.
std::vector<std::string> read_lines(const std::filesystem::path& path);

/// Throws Error, with the path and the system's reason, if the last write to `file` failed.
void check_written(const std::ostream& file, const std::filesystem::path& path);

/// Writes the text and a line end.
void write_file(const std::filesystem::path& path, const std::string& text);

}  // namespace anygpu::cli
