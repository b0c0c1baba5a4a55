#pragma once

#include "lower/common/geometry.hpp"

// These take images as [N, C, spatial...], and give volumes: [N, OD, OH, OW, C].
namespace anygpu::detail {

/// The sum or the maximum of the taps inside the image.
Value pool(Fn combine, const Value& x, const Geometry& geometry);

/// How many taps of each window an average counts, as a float32 constant that broadcasts against a volume.
Value window_sizes(Builder& builder, const Geometry& geometry, bool count_padding);

/// The row-major pixel of each window's first maximum.
Value first_maxima(const Value& x, const Value& maxima, const Geometry& geometry);

}  // namespace anygpu::detail
