#pragma once

#include "host/block.hpp"

namespace anygpu::detail::host {

inline constexpr Index tile_rows = 6;

/// The sum over taps of (rows x depth) times (depth x width) products.
template <class T>
struct TileProduct {
  const T* const* rows;  ///< `tile_rows` pointers for each tap.
  Index taps;
  Index depth;
  const T* panel;
  Index panel_stride;
  Index width;
  Index row_count;  ///< The rows past it repeat the last, and their sums are not needed.
  T* sums;          ///< `tile_rows` rows of `width`.
};

/// One pixel of a depthwise convolution: the sum over taps of the products of two arrays.
template <class T>
struct TapProducts {
  const T* const* pixels;
  const T* const* weights;
  Index taps;
  Index columns;
  T* sums;
};

/// The float32 loops for the best instruction set that this CPU has.
struct Simd {
  const char* name;
  int lanes;
  void (*multiply_tile)(const TileProduct<float>&);
  void (*multiply_taps)(const TapProducts<float>&);
  BlockFn (*block_function)(Fn);  ///< Null for a function that it leaves to the plain loops.
};

const Simd& simd();

}  // namespace anygpu::detail::host
