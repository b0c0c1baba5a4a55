#include "base/bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/fail.hpp"

namespace anygpu::detail {

SharedBytes::SharedBytes(std::vector<std::byte> bytes) {
  auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  span_ = *owner;
  owner_ = std::move(owner);
}

SharedBytes SharedBytes::map_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  if (error) fail<ModelError>("expected a readable file: {}", error.message());
  if (size == 0) return {};

  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* address = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  error.assign(errno, std::generic_category());
  if (file >= 0) close(file);
  if (address == MAP_FAILED) fail<ModelError>("expected a readable file: {}", error.message());

  SharedBytes bytes;
  bytes.owner_ = std::shared_ptr<void>(address, [size](void* mapping) { munmap(mapping, size); });
  bytes.span_ = {static_cast<const std::byte*>(address), size};
  bytes.is_mapped_ = true;
  return bytes;
}

SharedBytes SharedBytes::part(std::string_view piece) const {
  SharedBytes result = *this;
  result.span_ = std::as_bytes(std::span(piece));
  return result;
}

void SharedBytes::release_pages() const {
  if (!is_mapped_ || span_.empty()) return;
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(span_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(span_.data()) - into_page, span_.size() + into_page, MADV_DONTNEED);
}

}  // namespace anygpu::detail
