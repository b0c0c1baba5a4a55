#pragma once

#include "base/shape.hpp"

namespace anygpu::detail::host {

inline constexpr Index tile_rows = 6;

/// One register tile of a GEMM: the sum over the taps of [rows, k_per_tap] times [k_per_tap, width].
template <class T, class Weight = T>
struct GemmTile {
  const T* const* rows;  ///< `tile_rows` pointers for each tap.
  Index taps;
  Index k_per_tap;
  const Weight* panel;
  Index panel_stride;
  Index width;
  Index row_count;  ///< The sums of the rows past it are not needed.
  T* sums;          ///< `tile_rows` rows of `width`.
  Index ahead;      ///< In bytes from this panel to the part of the next one that the tile prefetches.
  Index ahead_step;
  const T* column_starts = nullptr;  ///< Of bytes only: each sum starts from these two.
  const T* row_starts = nullptr;
};

/// Neighbouring pixels of a depthwise convolution whose windows have the same taps inside the image.
template <class T, class Pixel = T, class Weight = T>
struct DepthwiseRun {
  const Pixel* const* pixels;  ///< For the first pixel.
  const Weight* const* weights;
  Index taps;
  Index columns;
  Index count;
  Index step;  ///< From one pixel's inputs to the next one's.
  T* sums;
  Index pitch;
  T zero_point;
};

using Words = std::int32_t;
using Half = std::uint16_t;

/// The innermost loops of GEMMs and convolutions, for the best instruction set that this CPU has.
struct Products {
  void (*float_tile)(const GemmTile<float>&);
  void (*half_tile)(const GemmTile<float, Half>&);  ///< Null if the CPU cannot convert float16.
  void (*int16_tile)(const GemmTile<std::int32_t>&);
  void (*byte_tile)(const GemmTile<Words>&);
  void (*flipped_byte_tile)(const GemmTile<Words>&);  ///< First flips the top bit of each left-hand byte.
  /// The sum of each left-hand row of bytes, with these bits of each word flipped.
  void (*sum_byte_rows)(const GemmTile<Words>&, Words flipped_bits, std::int32_t* row_sums);

  void (*float_taps)(const DepthwiseRun<float>&);
  void (*int16_taps)(const DepthwiseRun<std::int32_t>&);
  void (*int8_taps)(const DepthwiseRun<std::int32_t, std::int8_t, std::int16_t>&);
  void (*uint8_taps)(const DepthwiseRun<std::int32_t, std::uint8_t, std::int16_t>&);

  bool has_byte_dots;  ///< Whether one instruction multiplies four bytes by four.
};

const Products& products();

}  // namespace anygpu::detail::host
