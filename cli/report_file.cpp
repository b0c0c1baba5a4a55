#include "report_file.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "files.hpp"
#include "os/environment.hpp"
#include "os/paths.hpp"

namespace anygpu::cli {
namespace {

constexpr std::string_view hidden_folder = "<folder>";
constexpr std::string_view separators = "/\\";
constexpr std::string_view word_ends = " \t\n'\"`()[],;=";

/// Where an absolute path starts in a word, as in "/home", "C:\Users", "\\server", "-I/usr" or "file:/tmp".
std::size_t start_of_path(std::string_view word) {
  const std::size_t first = word.find_first_of(separators);
  if (first == std::string_view::npos) return first;
  const std::string_view before = word.substr(0, first);
  if (before.size() == 2 && before[1] == ':') return 0;
  if (before.ends_with(hidden_folder)) return first - hidden_folder.size();
  const bool is_escape = word.substr(first).starts_with("\\x");  // As `printable` writes them.
  return !is_escape && (before.empty() || before.ends_with(':') || before.starts_with('-'))
             ? first
             : std::string_view::npos;
}

std::string without_folders(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, std::max<std::size_t>(text.find_first_of(word_ends), 1));
    text.remove_prefix(word.size());
    const std::size_t start = word.size() > 1 ? start_of_path(word) : std::string_view::npos;
    result += word.substr(0, start);
    if (start != std::string_view::npos)
      (result += hidden_folder) += word.substr(word.find_last_of(separators));
  }
  return result;
}

}  // namespace

ReportFile::ReportFile(std::filesystem::path path, std::span<const std::filesystem::path> named_files)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  add("");
  std::error_code ignored;
  std::vector folders{std::filesystem::current_path(ignored)};
  for (const std::filesystem::path& file : named_files)
    folders.push_back(std::filesystem::absolute(file).parent_path());
  for (const char* variable : {"HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_CACHE_HOME", "TMPDIR", "TEMP",
                               "ANYGPU_CACHE_DIR", "POCL_CACHE_DIR"})
    folders.push_back(detail::os::path_of(detail::os::environment(variable).value_or("")));
  for (const std::filesystem::path& folder : folders) {
    if (!folder.has_root_directory() || !folder.has_relative_path()) continue;
    const std::filesystem::path trimmed = folder.has_filename() ? folder : folder.parent_path();
    // Drivers on Windows write either kind of slash.
    for (const std::filesystem::path& spelling : {trimmed, std::filesystem::path(trimmed.generic_u8string())})
      own_folders_.push_back(detail::os::text_of(spelling));
  }
  std::ranges::sort(own_folders_, std::greater(), &std::string::size);
}

void ReportFile::add(std::string text) {
  for (const std::string& folder : own_folders_) {
    for (std::size_t at = 0; (at = text.find(folder, at)) != std::string::npos; at += hidden_folder.size())
      text.replace(at, folder.size(), hidden_folder);
  }
  check_written(file_ << without_folders(text) << std::flush, path_);
}

}  // namespace anygpu::cli
