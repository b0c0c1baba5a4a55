#pragma once

#include "lower/call.hpp"

namespace anygpu::detail {

/// How a window covers an image, from the attributes that convolutions and pools share.
struct Geometry {
  Window window;
  Window::Triple input{1, 1, 1};
  Window::Triple output{1, 1, 1};
  Window::Triple pad_after{0, 0, 0};

  Geometry() = default;
  /// `size` has one entry for each spatial axis of `image`.
  Geometry(const Call& in, const Value& image, const Shape& size);

  Shape output_shape() const { return {output.begin(), output.end()}; }
  Layout output_layout(Index batch, Index channels) const {
    return Layout::row_major({batch, output[0], output[1], output[2], channels});
  }
};

/// An attribute of `count` sizes that are each at least `least`, which is also their default.
Shape list_attribute(const Call& in, std::string_view name, std::size_t count, Index least);

std::string_view auto_pad_of(const Call& in);

/// [N, C, spatial...] as [N, D, H, W, C].
Value to_volume(const Value& image);
/// [N, D, H, W, C] as an image of `rank` axes.
Value from_volume(const Value& volume, Index rank);

}  // namespace anygpu::detail
