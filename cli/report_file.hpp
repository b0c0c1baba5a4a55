#pragma once

#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <vector>

namespace anygpu::cli {

/// A text file for strangers to read. Drivers put paths into their messages, and a path may name its user, so
/// only the last part of each is written.
class ReportFile {
 public:
  /// The folders of `named_files` are hidden even if their names have spaces.
  ReportFile(std::filesystem::path path, std::span<const std::filesystem::path> named_files);

  /// The text is in the file on return, in case the next step takes the machine down.
  void add(std::string text);

 private:
  std::filesystem::path path_;
  std::ofstream file_;
  std::vector<std::string> own_folders_;  ///< The longest first.
};

}  // namespace anygpu::cli
