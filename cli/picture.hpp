#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace anygpu::cli {

/// An image file's pixels, turned the way that a viewer shows them.
struct Picture {
  int width = 0;
  int height = 0;
  int channels = 0;
  bool is_16_bit = false;              ///< In the file.
  std::vector<std::uint16_t> samples;  ///< By row, column and channel. White is 65,535 at any depth.
};

/// Throws InputError if the file is damaged.
Picture read_picture(const std::filesystem::path& path, int channels);

Picture resized(const Picture& picture, int width, int height);

}  // namespace anygpu::cli
