#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "select/tuning.hpp"

namespace anygpu::detail {

/// What `tune` and `conform` have found out about one device and driver. It lies in the cache folder.
class TuningFile {
 public:
  /// Reads it if there is one. Throws InputError if that is damaged or from a later release.
  TuningFile(const std::filesystem::path& cache_dir, DeviceInfo device);

  /// Empty if there is no cache folder.
  const std::filesystem::path& path() const { return path_; }
  /// Throws Error unless it could write the whole file.
  void save() const;

  /// Turns the checked features on, and gives the target its winners.
  void apply_to(Target& target) const;

  std::set<std::string> checked;               ///< Candidates for untried features that passed `conform`.
  std::map<std::string, std::string> winners;  ///< Candidates by signature.

 private:
  DeviceInfo device_;
  std::filesystem::path path_;
};

}  // namespace anygpu::detail
