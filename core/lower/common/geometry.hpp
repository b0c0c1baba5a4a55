#pragma once

#include <string_view>

#include "lower/common/builder.hpp"

namespace anygpu::detail {

/// What convolutions and pools share, in ONNX's terms. An empty list stands for its default.
struct WindowRule {
  enum Rounding : std::uint8_t { down, up_unless_in_padding, up };

  Shape size;
  Shape strides;
  Shape dilations;
  Shape pads;
  std::string_view padding = "NOTSET";
  Rounding rounding = down;
  Index groups = 1;
  Shape output_padding;  ///< This and the next are for transposed convolutions.
  Shape output_shape;
  bool may_crop_end = false;  ///< A pad after the image may be negative.
};

/// How a window covers an image.
struct Geometry {
  Window window;
  Window::Triple input{1, 1, 1};
  Window::Triple output{1, 1, 1};
  Window::Triple pad_after{0, 0, 0};

  Geometry() = default;
  /// `image` is [N, C, spatial...].
  Geometry(const WindowRule& rule, const Shape& image);

  /// How many positions all the windows together span along an axis.
  Index reach(std::size_t axis) const {
    return (output[axis] - 1) * window.stride[axis] + (window.size[axis] - 1) * window.dilation[axis] + 1;
  }

  Shape output_shape() const { return {output.begin(), output.end()}; }
  Layout output_layout(Index batch, Index channels) const {
    return Layout::row_major({batch, output[0], output[1], output[2], channels});
  }
};

/// `count` sizes that are each at least `least`, which is also their default.
Shape checked_list(std::string_view name, Shape values, std::size_t count, Index least);

/// [N, C, spatial...] as [N, D, H, W, C].
Value to_volume(const Value& image);
/// [N, D, H, W, C] as an image of `rank` axes.
Value from_volume(const Value& volume, Index rank);

}  // namespace anygpu::detail
