#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace anygpu::cli {

using Row = std::vector<std::string>;

/// Escapes control characters, so that a name from a file cannot steer the terminal.
std::string printable(std::string_view text);

/// The first row is the header.
std::string table_text(std::vector<Row> rows);

/// "anygpu: kind: message" on standard error.
void print_message(std::string_view kind, std::string_view message);

/// Replaces the status line, if standard error is a terminal. An empty one clears it.
void show_progress(std::string_view status);

}  // namespace anygpu::cli
