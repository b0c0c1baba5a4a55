#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace anygpu::detail {

/// Read-only bytes that keep their owner, a mapped file or a vector, alive.
class SharedBytes {
 public:
  SharedBytes() = default;
  explicit SharedBytes(std::vector<std::byte> bytes);

  /// Memory that the caller keeps for as long as it is read.
  static SharedBytes borrow(std::span<const std::byte> bytes);
  /// Throws ModelError with the system's reason, which does not repeat the path.
  static SharedBytes map_file(const std::filesystem::path& path);

  std::span<const std::byte> span() const { return span_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(span_.data()), span_.size()}; }

  /// A piece of `text()`, with the same owner.
  SharedBytes part(std::string_view piece) const;
  /// If they lie in a mapped file, lets the system take their memory back until they are read again.
  void release_pages() const;

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::byte> span_;
  bool is_mapped_ = false;
};

}  // namespace anygpu::detail
