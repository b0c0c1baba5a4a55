#include "files.hpp"

#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "base/fail.hpp"
#include "os/paths.hpp"

namespace anygpu::cli {

std::string read_text(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 4096> block{}; file; text.append(block.data(), file.gcount()))
    file.read(block.data(), block.size());
  if (!file.eof()) {
    detail::fail<InputError>("{}: cannot read the file: {}", detail::os::text_of(path),
                             std::generic_category().message(errno));
  }
  return text;
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  std::istringstream text(read_text(path));
  std::vector<std::string> lines;
  for (std::string piece; std::getline(text, piece);) {
    if (lines.empty() && piece.starts_with("\xef\xbb\xbf")) piece.erase(0, 3);
    // A bare CR ends a line too.
    std::istringstream rest(piece.ends_with('\r') ? piece : piece + '\r');
    for (std::string line; std::getline(rest, line, '\r');)
      lines.push_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

void check_written(const std::ostream& file, const std::filesystem::path& path) {
  if (file) return;
  detail::fail<Error>("{}: cannot write the file: {}", detail::os::text_of(path),
                      std::generic_category().message(errno));
}

void write_file(const std::filesystem::path& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text << '\n';
  file.close();
  check_written(file, path);
}

}  // namespace anygpu::cli
