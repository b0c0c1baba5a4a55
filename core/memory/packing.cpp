#include "memory/packing.hpp"

#include "base/span.hpp"
#include "memory/word_packing.hpp"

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
  copy_elements(DataType::float32, data, filters.layout, DataType::float32,
                reinterpret_cast<std::byte*>(taps.data()), Layout::row_major(filters.layout.shape));
  const std::span<const Taps> places = filters.tile == 2 ? std::span<const Taps>(for_two) : for_four;
  return along_axis(along_axis(taps, places, taps.size() / 3), places, taps.size() / 9);
}

/// A packed form cannot be rearranged quickly, so its elements get a byte each on the way.
std::vector<std::byte> rearranged(const Storage& storage, DataType source_form, const std::byte* source) {
  const DataType form = writable_form(storage.form);
  std::vector<std::byte> result(bytes_for(form, storage.count));
  for (const auto& [from, to] : storage.packing) {
    const Shape order = to.memory_order();
    copy_elements(source_form, source, from.permuted(order), form, result.data(), to.permuted(order));
  }
  if (form == storage.form) return result;
  std::vector<std::byte> packed(storage.bytes());
  convert({form, result.data()}, {storage.form, packed.data()}, storage.count);
  return packed;
}

std::vector<std::byte> converted(const Constant& constant, DataType form) {
  std::vector<std::byte> result(bytes_for(form, element_count(constant.shape)));
  constant.read(form, result.data());
  return result;
}

std::vector<std::byte> packed(const Storage& storage) {
  const Constant& constant = *storage.constant;
  if (storage.words) return packed_words(constant, *storage.words, storage.count);
  if (storage.packing.empty()) return converted(constant, storage.form);
  if (!constant.blocks && !storage.filters)
    return rearranged(storage, constant.form, constant.bytes().data());
  const std::vector<std::byte> floats = converted(constant, DataType::float32);
  if (!storage.filters) return rearranged(storage, DataType::float32, floats.data());
  const std::vector<float> filters = transformed(floats.data(), *storage.filters);
  return rearranged(storage, DataType::float32, reinterpret_cast<const std::byte*>(filters.data()));
}

}  // namespace

std::span<const std::byte> contents_of(const Storage& storage, std::vector<std::byte>& scratch) {
  const Constant& constant = *storage.constant;
  if (!constant.blocks && !storage.words && storage.packing.empty() && storage.form == constant.form)
    return constant.bytes();
  const Span span(Activity::pack);
  return scratch = packed(storage);
}

}  // namespace anygpu::detail
