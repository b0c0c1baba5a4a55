#pragma once

#include "host/block.hpp"

namespace anygpu::detail::host {

inline constexpr Index tile_rows = 6;

/// One register tile of a GEMM: the sum over the taps of [rows, k_per_tap] times [k_per_tap, width].
template <class T>
struct GemmTile {
  const T* const* rows;  ///< `tile_rows` pointers for each tap.
  Index taps;
  Index k_per_tap;
  const T* panel;
  Index panel_stride;
  Index width;
  Index row_count;  ///< The rows past it repeat the last, and their sums are not needed.
  T* sums;          ///< `tile_rows` rows of `width`.
  Index ahead;      ///< In bytes from this panel to the part of the next one that the tile prefetches.
  Index ahead_step;
};

/// Neighbouring pixels of a depthwise convolution whose windows have the same taps inside the image.
template <class T>
struct DepthwiseRun {
  const T* const* pixels;  ///< For the first pixel.
  const T* const* weights;
  Index taps;
  Index columns;
  Index count;
  Index step;  ///< From one pixel's inputs to the next one's.
  T* sums;
  Index pitch;
};

/// The loops of float32 and int32 for the best instruction set that this CPU has.
struct Simd {
  const char* name;
  int lanes;
  void (*multiply_tile)(const GemmTile<float>&);
  void (*multiply_taps)(const DepthwiseRun<float>&);
  /// For inputs that fit 16 bits.
  void (*multiply_int16_tile)(const GemmTile<std::int32_t>&);
  void (*multiply_int16_taps)(const DepthwiseRun<std::int32_t>&);
  /// From a pointer for each pixel under a tile, to a row of `channels` for each place.
  void (*winograd_input)(Index tile, const float* const* pixels, Index channels, float* square);
  /// From a row for each place, `pitch` apart, to a row of `columns` for each pixel.
  void (*winograd_output)(Index tile, const float* square, Index pitch, Index columns, float* pixels);
  BlockFn (*block_function)(Fn, DataType);  ///< Null for a function that it leaves to the plain loops.
  /// at_least(a + b, c), and at_most(that, d) if it has an upper bound. Null for other types.
  BlockFn (*bounded_sum)(DataType, bool has_upper_bound);
};

const Simd& simd();

}  // namespace anygpu::detail::host
