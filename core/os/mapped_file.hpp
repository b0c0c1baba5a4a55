#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace anygpu::detail::os {

struct MappedFile {
  std::shared_ptr<const void> owner;  ///< The last copy unmaps the file.
  std::span<const std::byte> bytes;
};

/// Maps a whole file for reading. Throws std::system_error.
MappedFile map_file(const std::filesystem::path& path);

/// Lets the system take back the memory of a part of a mapped file until it is read again.
void release_pages(std::span<const std::byte> mapped);
/// The same for heap memory that is about to be freed. Its contents are lost.
void discard_pages(std::span<std::byte> memory);

}  // namespace anygpu::detail::os
