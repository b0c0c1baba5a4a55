#include "picture.hpp"

#include <fmt/format.h>
#include <libexif/exif-loader.h>
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "anygpu/error.hpp"
#include "files.hpp"
#include "os/paths.hpp"

namespace anygpu::cli {
namespace {

/// How a shown pixel is found in the file.
struct Orientation {
  bool swaps_axes = false;
  bool flips_columns = false;
  bool flips_rows = false;
};

/// A camera stores its sensor's rows, and notes in the Exif data how it was held.
Orientation orientation_of(std::span<unsigned char> file) {
  const std::unique_ptr<ExifLoader, void (*)(ExifLoader*)> loader(exif_loader_new(), exif_loader_unref);
  exif_loader_write(loader.get(), file.data(), static_cast<unsigned>(file.size()));
  const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(exif_loader_get_data(loader.get()),
                                                            exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  switch (exif_get_short(entry->data, exif_data_get_byte_order(exif.get()))) {
    case 2: return {.flips_columns = true};
    case 3: return {.flips_columns = true, .flips_rows = true};
    case 4: return {.flips_rows = true};
    case 5: return {.swaps_axes = true};
    case 6: return {.swaps_axes = true, .flips_rows = true};
    case 7: return {.swaps_axes = true, .flips_columns = true, .flips_rows = true};
    case 8: return {.swaps_axes = true, .flips_columns = true};
    default: return {};
  }
}

}  // namespace

Picture read_picture(const std::filesystem::path& path, int channels) {
  std::string bytes = read_text(path);
  if (!std::in_range<int>(bytes.size()))
    throw InputError(fmt::format("{}: an image may take at most 2 GiB", detail::os::text_of(path)));
  auto* const file = reinterpret_cast<unsigned char*>(bytes.data());
  const auto size = static_cast<int>(bytes.size());
  int columns = 0;
  int rows = 0;
  const std::unique_ptr<stbi_us, void (*)(void*)> stored(
      stbi_load_16_from_memory(file, size, &columns, &rows, nullptr, channels), stbi_image_free);
  if (!stored) {
    throw InputError(fmt::format("{}: the image is damaged or of an unsupported kind: {}",
                                 detail::os::text_of(path), stbi_failure_reason()));
  }
  const auto [swaps_axes, flips_columns, flips_rows] = orientation_of({file, bytes.size()});
  Picture picture{swaps_axes ? rows : columns, swaps_axes ? columns : rows, channels,
                  stbi_is_16_bit_from_memory(file, size) != 0};
  picture.samples.resize(std::size_t{1} * rows * columns * channels);
  auto next = picture.samples.begin();
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      auto [row, column] = swaps_axes ? std::pair(x, y) : std::pair(y, x);
      if (flips_rows) row = rows - 1 - row;
      if (flips_columns) column = columns - 1 - column;
      next = std::copy_n(stored.get() + (std::ptrdiff_t{row} * columns + column) * channels, channels, next);
    }
  }
  return picture;
}

Picture resized(const Picture& picture, int width, int height) {
  Picture result{width, height, picture.channels, picture.is_16_bit};
  result.samples.resize(std::size_t{1} * width * height * picture.channels);
  stbir_resize_uint16_generic(picture.samples.data(), picture.width, picture.height, 0, result.samples.data(),
                              width, height, 0, picture.channels, STBIR_ALPHA_CHANNEL_NONE, 0,
                              STBIR_EDGE_CLAMP, STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr);
  return result;
}

}  // namespace anygpu::cli
