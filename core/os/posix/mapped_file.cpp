#include "os/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace anygpu::detail::os {

MappedFile map_file(const std::filesystem::path& path) {
  const std::size_t size = std::filesystem::file_size(path);
  if (size == 0) return {};

  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* address = file < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  if (file >= 0) close(file);
  if (address == MAP_FAILED) throw std::system_error(error, std::generic_category());
  return {std::shared_ptr<void>(address, [size](void* mapping) { munmap(mapping, size); }),
          {static_cast<const std::byte*>(address), size}};
}

void release_pages(std::span<const std::byte> mapped) {
  const std::size_t into_page = reinterpret_cast<std::uintptr_t>(mapped.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(mapped.data()) - into_page, mapped.size() + into_page, MADV_DONTNEED);
}

void discard_pages(std::span<std::byte> memory) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* start = memory.data();
  std::size_t size = memory.size();
  if (std::align(page, page, start, size)) madvise(start, size / page * page, MADV_DONTNEED);
}

}  // namespace anygpu::detail::os
