#include "terminal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "os/environment.hpp"

namespace anygpu::cli {

namespace {

/// In UTF-8 code points, which is right for all but wide and combining characters.
std::size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result;
}

std::string table_text(std::vector<Row> rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], width_of(row[i]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      text += fmt::format("{}{:{}}", row[i], "", widths[i] - width_of(row[i]) + 2);
    text += row.back() + '\n';
  }
  return text;
}

void print_message(std::string_view kind, std::string_view message) {
  show_progress("");
  std::fflush(stdout);  // So that the message follows the report when both go to one file.
  detail::os::write_to_stderr(fmt::format("anygpu: {}: {}\n", kind, printable(message)));
}

void show_progress(std::string_view status) {
  if (detail::os::is_stderr_a_terminal()) detail::os::write_to_stderr(fmt::format("\r\033[K{}", status));
}

}  // namespace anygpu::cli
