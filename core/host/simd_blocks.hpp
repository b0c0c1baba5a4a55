#pragma once

#include "host/block.hpp"

namespace anygpu::detail::host {

/// Functions over blocks, for the best instruction set that this CPU has.
struct SimdBlocks {
  /// Null for a function that it leaves to the plain loops.
  BlockFn (*function)(Fn, DataType result, DataType argument);
  /// Between a form and its compute type, either way. It writes only the block's own columns. Null for
  /// the rarer forms.
  BlockFn (*conversion)(DataType from, DataType to);
  /// Writes only `count` words.
  void (*fill)(std::int32_t word, std::int32_t* first, Index count);
  /// Stores whole vectors of the table's words at these indices. False if one is negative or too large.
  bool (*look_up)(const std::int32_t* table, std::int32_t size, const std::int32_t* indices, Index count,
                  std::int32_t* results);
};

const SimdBlocks& simd_blocks();

}  // namespace anygpu::detail::host
