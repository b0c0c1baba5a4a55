#pragma once

#include <filesystem>
#include <vector>

#include "arguments.hpp"

namespace anygpu::cli {

/// By its content: PNG, JPEG or BMP.
bool is_image(const std::filesystem::path& path);

/// Resizes the image to fit a shape of [N, C, H, W], [N, H, W, C] or either without N, where C is 1 or 3.
/// An axis of any size takes the image's own. A uint8 input gets the pixels as they are.
Tensor load_image(const std::filesystem::path& path, DataType type, const std::vector<Dimension>& shape,
                  const ImageScaling& scaling);

}  // namespace anygpu::cli
