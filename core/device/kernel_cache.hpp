#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace anygpu::detail {

/// Compiled kernels on disk. A damaged or unwritable entry is only a miss, never an error.
class KernelCache {
 public:
  /// An empty folder stands for $ANYGPU_CACHE_DIR, or else the XDG cache folder.
  explicit KernelCache(std::filesystem::path folder);

  /// Empty if there is nowhere to keep a cache.
  const std::filesystem::path& folder() const { return folder_; }

  /// Whether the folder exists or could be made.
  bool is_usable() const;

  /// `key` holds all that the entry depends on: the source, the options and the driver's identity.
  std::optional<std::vector<std::byte>> load(std::string_view key) const;
  void store(std::string_view key, std::span<const std::byte> payload) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;

  std::filesystem::path folder_;
};

}  // namespace anygpu::detail
