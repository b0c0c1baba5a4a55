#pragma once

#include "base/constant.hpp"

// GGUF's tensor types, which are named by their numbers in the file.
namespace anygpu::detail::gguf {

/// The bytes of a row of so many elements. Throws UnsupportedError, with its name, for a type that anygpu
/// does not read, and ModelError if the row is no whole number of blocks.
Index row_bytes(Index type, Index columns);

/// The float32 matrix that `stored`, of uint8 [rows, row bytes], holds. Nothing is read until it is needed.
ConstantPtr matrix_of(Index type, const ConstantPtr& stored);

/// The same for one of its rows.
ConstantPtr row_of(Index type, const Constant& stored, Index row);

}  // namespace anygpu::detail::gguf
