#include "memory/packing.hpp"

#include "base/span.hpp"

namespace anygpu::detail {
namespace {

/// For each place along a tile, the weights of the three taps.
using Taps = std::array<float, 3>;
constexpr Taps for_two[] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};

/// What evaluates a filter at `x`, over the product of the distances from `x` to the other points.
constexpr Taps at_point(double x, double distances) {
  return {static_cast<float>(1 / distances), static_cast<float>(x / distances),
          static_cast<float>(x * x / distances)};
}

// The points 0, ±3/4 and ±3/2 magnify rounding errors less than the usual 0, ±1 and ±2.
constexpr Taps for_four[] = {at_point(0, 81.0 / 64),        at_point(0.75, -243.0 / 128),
                             at_point(-0.75, -243.0 / 128), at_point(1.5, 243.0 / 32),
                             at_point(-1.5, 243.0 / 32),    {0, 0, 1}};

/// Replaces the second of the axes [outer, 3, inner] by the places of a tile.
std::vector<float> along_axis(const std::vector<float>& taps, std::span<const Taps> places,
                              std::size_t inner) {
  std::vector<float> result(taps.size() / 3 * places.size());
  float* out = result.data();
  for (const float* in = taps.data(); in != taps.data() + taps.size(); in += 3 * inner) {
    for (const auto [first, second, third] : places) {
      for (std::size_t i = 0; i < inner; ++i)
        *out++ = first * in[i] + second * in[inner + i] + third * in[2 * inner + i];
    }
  }
  return result;
}

std::vector<float> transformed(const std::byte* data, const WinogradFilters& filters) {
  std::vector<float> taps(filters.layout.count());
  copy_elements(data, filters.layout, reinterpret_cast<std::byte*>(taps.data()),
                Layout::row_major(filters.layout.shape), sizeof(float));
  const std::span<const Taps> places = filters.tile == 2 ? std::span<const Taps>(for_two) : for_four;
  return along_axis(along_axis(taps, places, taps.size() / 3), places, taps.size() / 9);
}

std::vector<float> scaled(std::span<const std::byte> data, const std::vector<double>& scales) {
  std::vector<float> values(data.size() / sizeof(float));
  const Index length = std::ssize(values) / std::ssize(scales);
  for (Index at = 0; const double scale : scales) {
    for (const Index end = at + length; at < end; ++at)
      values[at] = static_cast<float>(load_element<float>(data.data(), at) * scale);
  }
  return values;
}

/// In elements of the constant's storage type.
std::span<const std::byte> arranged(const Storage& storage, std::vector<std::byte>& scratch) {
  std::span<const std::byte> data = storage.constant->data.span();
  const std::vector<double>& scales = storage.constant->row_scales;
  if (storage.packing.empty() && scales.empty()) return data;
  const Span span(Activity::pack);
  std::vector<float> changed;
  if (!scales.empty()) data = std::as_bytes(std::span(changed = scaled(data, scales)));
  if (storage.filters) data = std::as_bytes(std::span(changed = transformed(data.data(), *storage.filters)));
  if (storage.packing.empty()) return scratch = {data.begin(), data.end()};
  const std::size_t size = size_of(storage_type(storage.type));
  scratch.assign(storage.count * size, std::byte{0});
  for (const auto& [from, to] : storage.packing) {
    const Shape order = to.memory_order();
    copy_elements(data.data(), from.permuted(order), scratch.data(), to.permuted(order), size);
  }
  return scratch;
}

}  // namespace

std::span<const std::byte> contents_of(const Storage& storage, std::vector<std::byte>& scratch) {
  const std::span<const std::byte> wide = arranged(storage, scratch);
  if (storage_type(storage.type) == storage.type) return wide;
  const Span span(Activity::pack);
  std::vector<std::byte> narrowed(storage.bytes());
  narrow(storage.type, wide.data(), narrowed);
  return scratch = std::move(narrowed);
}

}  // namespace anygpu::detail
