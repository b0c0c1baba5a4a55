#include "offload/kept_weights.hpp"

#include <fstream>
#include <random>

#include "base/fail.hpp"
#include "base/shape.hpp"

namespace anygpu::detail {
namespace {

namespace fs = std::filesystem;

std::optional<SharedBytes> part_of(const SharedBytes& file, std::size_t offset, std::size_t size) {
  if (offset > file.span().size() || size > file.span().size() - offset) return std::nullopt;
  return file.part(file.text().substr(offset, size));
}

/// Empty if the file cannot be written.
std::vector<SharedBytes> spilled(std::span<const std::span<const std::byte>> arrays, const fs::path& folder) {
  constexpr Index alignment = 64;
  const fs::path path = folder / fmt::format("weights.{:x}.partial", std::random_device()());
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  std::ofstream file(path, std::ios::binary);
  std::vector<std::size_t> offsets;
  for (std::size_t end = 0; const std::span<const std::byte> array : arrays) {
    // An empty one would otherwise start past the file's end.
    offsets.push_back(array.empty() ? end : round_up(static_cast<Index>(end), alignment));
    file.seekp(static_cast<std::streamoff>(offsets.back()));
    file.write(reinterpret_cast<const char*>(array.data()), std::ssize(array));
    end = offsets.back() + array.size();
  }
  file.close();
  std::vector<SharedBytes> parts;
  if (file) {
    const SharedBytes mapped = SharedBytes::map_file(path);
    for (std::size_t i = 0; i < arrays.size(); ++i)
      parts.push_back(mapped.part(mapped.text().substr(offsets[i], arrays[i].size())));
  }
  fs::remove(path, ignored);
  return parts;
}

}  // namespace

std::vector<SharedBytes> kept_weights(std::span<const Excerpt::Weight> weights, const fs::path& folder) {
  constexpr std::size_t least_spilled_bytes = std::size_t{4} << 20;
  std::map<fs::path, SharedBytes> files;
  std::vector<std::optional<SharedBytes>> in_files;
  std::vector<std::span<const std::byte>> others;
  std::size_t other_bytes = 0;
  for (const auto& [bytes, file, offset] : weights) {
    if (!file.empty() && !files.contains(file)) files[file] = SharedBytes::map_file(file);
    if (in_files.emplace_back(file.empty() ? std::nullopt : part_of(files[file], offset, bytes.size())))
      continue;
    others.push_back(bytes);
    other_bytes += bytes.size();
  }
  std::vector<SharedBytes> copies;
  if (other_bytes >= least_spilled_bytes && !folder.empty()) copies = spilled(others, folder);
  for (const std::span<const std::byte> bytes : std::span(others).subspan(copies.size()))
    copies.emplace_back(std::vector(bytes.begin(), bytes.end()));

  std::vector<SharedBytes> kept;
  kept.reserve(weights.size());
  for (auto copy = copies.begin(); const std::optional<SharedBytes>& part : in_files)
    kept.push_back(part ? *part : *copy++);
  return kept;
}

}  // namespace anygpu::detail
