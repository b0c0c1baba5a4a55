#pragma once

#include <cstddef>

#include "base/shape.hpp"
#include "ir/expression.hpp"

namespace anygpu::detail::host {

/// Functions on blocks work in whole vectors, so they may read and write up to the next multiple of this.
inline constexpr Index block_lanes = 16;
inline constexpr Index max_block_columns = 256;
/// Counting each row as padded to `block_lanes`. A few such blocks fit in the first-level cache.
inline constexpr Index max_block_elements = 1536;

/// Rows of contiguous elements.
struct Block {
  std::byte* data = nullptr;
  Index pitch = 0;  ///< In bytes. With 0, all the rows are the same one.

  template <class T>
  static Block of(const T* first, Index pitch = 0) {
    return {reinterpret_cast<std::byte*>(const_cast<T*>(first)), pitch * Index{sizeof(T)}};
  }

  template <class T>
  T* row(Index index) const {
    return reinterpret_cast<T*>(data + index * pitch);
  }
};

using BlockFn = void (*)(const Block* args, Block result, Index rows, Index columns);

/// A scalar function over blocks. The types are compute types: of its result and of its last argument.
BlockFn block_function(Fn fn, DataType result, DataType argument);

}  // namespace anygpu::detail::host
