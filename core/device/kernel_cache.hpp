#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace anygpu::detail {

/// Compiled kernels and measurements on disk. A damaged or unwritable entry is only a miss, never an error.
/// With ANYGPU_CACHE_LOG set, it says on standard error why it missed or could not store.
class KernelCache {
 public:
  static constexpr std::uintmax_t default_bound = std::uintmax_t{256} << 20;

  /// An empty folder stands for $ANYGPU_CACHE_DIR, or else one in the user's cache folder. Past `most_bytes`,
  /// the oldest entries go.
  explicit KernelCache(std::filesystem::path folder, std::uintmax_t most_bytes = default_bound);

  /// Empty if there is nowhere to keep a cache.
  const std::filesystem::path& folder() const { return folder_; }

  /// Whether the folder exists or could be made.
  bool is_usable() const;

  /// `key` holds all that the entry depends on but the driver's version. An entry from another is replaced.
  std::optional<std::vector<std::byte>> load(std::string_view key, std::string_view driver = {}) const;
  void store(std::string_view key, std::span<const std::byte> payload, std::string_view driver = {}) const;

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
  /// Since the folder's size was last added up. It starts high, so that the first store does that.
  mutable std::atomic<std::uintmax_t> stored_bytes_ = most_bytes_;
};

}  // namespace anygpu::detail
