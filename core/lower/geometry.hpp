#pragma once

#include "lower/call.hpp"

namespace anygpu::detail {

/// How a window covers an image, from the attributes that convolutions and pools share.
struct Geometry {
  Window window;
  Window::Triple input{1, 1, 1};
  Window::Triple output{1, 1, 1};
  Window::Triple pad_after{0, 0, 0};

  /// `size` has one entry for each spatial axis of `image`.
  Geometry(const Call& in, const Value& image, const Shape& size);

  Shape output_shape() const { return {output.begin(), output.end()}; }
};

/// [N, C, spatial...] as [N, D, H, W, C].
Value to_volume(const Value& image);
/// [N, D, H, W, C] as an image of `rank` axes.
Value from_volume(const Value& volume, Index rank);

}  // namespace anygpu::detail
