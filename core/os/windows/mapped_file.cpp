#include "os/mapped_file.hpp"

#include "os/windows/win32.hpp"

namespace anygpu::detail::os {

MappedFile map_file(const std::filesystem::path& path) {
  // Windows would only say that access is denied.
  if (std::filesystem::is_directory(path))
    throw std::system_error(make_error_code(std::errc::is_a_directory));
  const Handle file = checked(CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                          nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr));
  LARGE_INTEGER size{};
  if (!GetFileSizeEx(file.get(), &size)) throw std::system_error(last_error());
  if (size.QuadPart == 0) return {};

  const Handle mapping = checked(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  void* const address = MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0);
  if (!address) throw std::system_error(last_error());
  return {std::shared_ptr<void>(address, UnmapViewOfFile),
          {static_cast<const std::byte*>(address), static_cast<std::size_t>(size.QuadPart)}};
}

/// Unlocking pages that are not locked takes them out of the working set.
void release_pages(std::span<const std::byte> mapped) {
  VirtualUnlock(const_cast<std::byte*>(mapped.data()), mapped.size());
}

/// The heap gives large blocks back to the system as they are freed.
void discard_pages(std::span<std::byte>) {}

}  // namespace anygpu::detail::os
