#pragma once

#include <span>

#include "host/block.hpp"
#include "ir/primitives.hpp"

namespace anygpu::detail::host {

/// One term of a weighted sum.
template <class T>
struct Tap {
  Index offset;
  T weight;
};

/// The loops of float32 and int32 for the best instruction set that this CPU has.
struct Simd {
  const char* name;
  int lanes;
  /// From a pointer for each pixel under a tile, to a row of `channels` for each place.
  void (*winograd_input)(Index tile, const float* const* pixels, Index channels, float* square);
  /// From a row for each place, `pitch` apart, to a row of `columns` for each pixel.
  void (*winograd_output)(Index tile, const float* square, Index pitch, Index columns, float* pixels);
  /// Combines the elements of a row, which is followed by room for a vector, by add, mul, min or max.
  float (*fold)(Fn, const float* row, Index length);
  /// Both have room for a vector, and may be the same.
  void (*normalize)(const Normalize&, const float* row, Index length, float* result);
  /// Of 32-bit elements. The sizes are those of `to`.
  void (*transpose)(Block from, Block to, Index rows, Index columns);
  /// Scales a row to a mean square of one and multiplies it by the gains. All three have room for a vector.
  void (*rms_norm)(const float* row, const float* gains, Index length, float epsilon, float* result);
  /// Of the rows at the taps' offsets from `first`. The result has room for a vector.
  void (*weighted_sum)(const float* first, std::span<const Tap<float>> taps, Index columns, float* result);
};

const Simd& simd();

}  // namespace anygpu::detail::host
