#include "base/bytes.hpp"

#include <system_error>

#include "base/fail.hpp"
#include "os/mapped_file.hpp"

namespace anygpu::detail {

SharedBytes::SharedBytes(std::vector<std::byte> bytes) {
  auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  span_ = *owner;
  owner_ = std::move(owner);
}

SharedBytes SharedBytes::borrow(std::span<const std::byte> bytes) {
  SharedBytes result;
  result.span_ = bytes;
  return result;
}

SharedBytes SharedBytes::map_file(const std::filesystem::path& path) {
  try {
    os::MappedFile file = os::map_file(path);
    SharedBytes bytes;
    bytes.owner_ = std::move(file.owner);
    bytes.span_ = file.bytes;
    bytes.is_mapped_ = true;
    return bytes;
  } catch (const std::system_error& error) {
    fail<ModelError>("cannot read the file: {}", error.code().message());
  }
}

SharedBytes SharedBytes::part(std::string_view piece) const {
  SharedBytes result = *this;
  result.span_ = std::as_bytes(std::span(piece));
  return result;
}

void SharedBytes::release_pages() const {
  if (is_mapped_ && !span_.empty()) os::release_pages(span_);
}

}  // namespace anygpu::detail
