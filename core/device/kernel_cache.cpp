#include "device/kernel_cache.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "anygpu/error.hpp"
#include "base/bytes.hpp"
#include "base/hash.hpp"

namespace anygpu::detail {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;

/// An entry is this line, then the payload. Drivers trust what they load, so it is checked first.
std::string header_for(std::span<const std::byte> payload) {
  return fmt::format("anygpu kernel {} {}\n", format_version, digest_of(payload).hex());
}

fs::path from_environment(const char* variable, const fs::path& below) {
  const char* value = std::getenv(variable);
  return value && *value ? value / below : fs::path();
}

}  // namespace

KernelCache::KernelCache(fs::path folder) : folder_(std::move(folder)) {
  if (folder_.empty()) folder_ = from_environment("ANYGPU_CACHE_DIR", "");
  if (folder_.empty()) folder_ = from_environment("XDG_CACHE_HOME", "anygpu");
  if (folder_.empty()) folder_ = from_environment("HOME", ".cache/anygpu");
}

bool KernelCache::is_usable() const {
  std::error_code error;
  if (!folder_.empty()) fs::create_directories(folder_ / "kernels", error);
  return !folder_.empty() && !error;
}

fs::path KernelCache::path_of(std::string_view key) const {
  return folder_ / "kernels" / digest_of(std::as_bytes(std::span(key))).hex();
}

std::optional<std::vector<std::byte>> KernelCache::load(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  try {
    const SharedBytes entry = SharedBytes::map_file(path_of(key));
    const auto payload = entry.span().subspan(entry.text().find('\n') + 1);
    if (!entry.text().starts_with(header_for(payload))) return std::nullopt;
    return std::vector(payload.begin(), payload.end());
  } catch (const Error&) {
    return std::nullopt;
  }
}

void KernelCache::store(std::string_view key, std::span<const std::byte> payload) const {
  if (!is_usable()) return;
  const fs::path path = path_of(key);
  std::error_code ignored;

  // Renaming is atomic, so other processes see the whole entry or none.
  const fs::path partial = fmt::format("{}.{:x}.partial", path.string(), std::random_device()());
  std::ofstream file(partial, std::ios::binary);
  file << header_for(payload);
  file.write(reinterpret_cast<const char*>(payload.data()), std::ssize(payload));
  file.close();
  if (file) fs::rename(partial, path, ignored);
  fs::remove(partial, ignored);
}

}  // namespace anygpu::detail
