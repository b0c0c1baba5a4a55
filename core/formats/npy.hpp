#pragma once

#include <string>
#include <string_view>

#include "base/constant.hpp"

namespace anygpu::detail {

bool is_npy(std::string_view bytes);

/// Reads format versions 1 to 3, in either byte order and either axis order.
ConstantPtr read_npy(const SharedBytes& file);

/// What precedes the row-major, little-endian data in a .npy file.
std::string npy_header(DataType type, const Shape& shape);

}  // namespace anygpu::detail
