#include "os/files.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <random>

namespace anygpu::detail::os {

namespace fs = std::filesystem;

std::optional<std::string> read_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return std::nullopt;
  std::string text(file.tellg(), '\0');
  file.seekg(0).read(text.data(), std::ssize(text));
  text.resize(file.gcount());
  return text;
}

std::error_code replace_file(const fs::path& path, std::string_view text) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (error) return error;
  const fs::path partial = fs::path(path) += fmt::format(".{:x}.partial", std::random_device()());
  std::ofstream file(partial, std::ios::binary);
  file << text;
  file.close();
  if (file) {
    fs::rename(partial, path, error);
  } else {
    error.assign(errno != 0 ? errno : EIO, std::generic_category());
  }
  std::error_code ignored;
  fs::remove(partial, ignored);
  return error;
}

std::error_code check_writable(const fs::path& folder) {
  const fs::path probe = folder / fmt::format("probe.{:x}", std::random_device()());
  const std::error_code error = replace_file(probe, "");
  std::error_code ignored;
  fs::remove(probe, ignored);
  return error;
}

}  // namespace anygpu::detail::os
