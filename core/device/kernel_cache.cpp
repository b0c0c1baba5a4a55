#include "device/kernel_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/paths.hpp"

namespace anygpu::detail {
namespace {

namespace fs = std::filesystem;

/// An entry is this line, the digests of its driver and its payload on a line each, and the payload.
constexpr std::string_view format_line = "anygpu kernel 2\n";
constexpr std::size_t digest_line_bytes = 33;
/// Even the smallest file takes this much of a disk.
constexpr std::uintmax_t block_bytes = 4096;

std::string digest_line(std::string_view text) {
  return digest_of(std::as_bytes(std::span(text))).hex() + '\n';
}

fs::path default_folder() {
  if (const std::string chosen = os::environment("ANYGPU_CACHE_DIR").value_or(""); !chosen.empty())
    return os::path_of(chosen) / "";
  const fs::path shared = os::user_cache_folder();
  return shared.empty() ? shared : shared / "anygpu";
}

void log(const fs::path& path, std::string_view event) {
  if (os::environment("ANYGPU_CACHE_LOG"))
    os::write_to_stderr(fmt::format("anygpu: cache: {}: {}\n", os::text_of(path), event));
}

/// Drivers trust what they load, so it is checked first. Leaves the payload in `entry`.
std::string_view fault_in(std::string_view& entry, std::string_view driver) {
  if (entry.size() < format_line.size() + 2 * digest_line_bytes) return "the entry is cut short";
  if (!entry.starts_with(format_line)) return "the entry has another format";
  const std::string_view digests = entry.substr(format_line.size(), 2 * digest_line_bytes);
  entry.remove_prefix(format_line.size() + digests.size());
  if (!digests.ends_with(digest_line(entry))) return "the entry fails its checksum";
  return digests.starts_with(digest_line(driver)) ? "" : "the driver has changed";
}

}  // namespace

KernelCache::KernelCache(fs::path folder, std::uintmax_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes) {
  if (folder_.empty()) folder_ = default_folder();
  if (os::is_null_device(folder_)) folder_.clear();
}

bool KernelCache::is_usable() const {
  std::error_code error;
  if (!folder_.empty()) fs::create_directories(folder_ / "kernels", error);
  if (error) log(folder_, "cannot store: " + error.message());
  return !folder_.empty() && !error;
}

fs::path KernelCache::path_of(std::string_view key) const {
  return folder_ / "kernels" / digest_of(std::as_bytes(std::span(key))).hex();
}

std::optional<std::vector<std::byte>> KernelCache::load(std::string_view key, std::string_view driver) const {
  const std::optional<std::string> entry = folder_.empty() ? std::nullopt : os::read_file(path_of(key));
  std::string_view payload = entry ? *entry : std::string_view();
  const std::string_view fault = folder_.empty() ? "there is no cache folder"
                                 : !entry        ? "there is no entry"
                                                 : fault_in(payload, driver);
  if (fault.empty()) {
    const auto bytes = std::as_bytes(std::span(payload));
    return std::vector(bytes.begin(), bytes.end());
  }
  log(path_of(key), fmt::format("missed: {}", fault));
  return std::nullopt;
}

void KernelCache::store(std::string_view key, std::span<const std::byte> payload,
                        std::string_view driver) const {
  if (!is_usable()) return;
  const std::string_view text(reinterpret_cast<const char*>(payload.data()), payload.size());
  const std::string entry =
      fmt::format("{}{}{}{}", format_line, digest_line(driver), digest_line(text), text);
  if (const std::error_code error = os::replace_file(path_of(key), entry))
    log(path_of(key), "cannot store: " + error.message());
  stored_bytes_ += std::max<std::uintmax_t>(entry.size(), block_bytes);
  if (stored_bytes_ > most_bytes_ / 8) trim();
}

/// Leaves room for what may be stored before the next call. Files of killed writers age out like the rest.
void KernelCache::trim() const {
  stored_bytes_ = 0;
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator at(folder_ / "kernels", error); !error && at != fs::directory_iterator();
       at.increment(error)) {
    std::error_code gone;
    const std::uintmax_t bytes = at->file_size(gone);
    if (!gone) files.emplace_back(at->last_write_time(gone), std::max(bytes, block_bytes), at->path());
  }
  std::ranges::sort(files, std::greater());
  std::uintmax_t total = 0;
  for (const auto& [time, bytes, path] : files) {
    total += bytes;
    if (total > most_bytes_ - most_bytes_ / 8) fs::remove(path, error);
  }
}

}  // namespace anygpu::detail
