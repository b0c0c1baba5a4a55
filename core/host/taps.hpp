#pragma once

#include "ir/layout.hpp"
#include "ir/primitives.hpp"

namespace anygpu::detail::host {

/// Walks the windows of a channels-last volume.
class Taps {
 public:
  /// Both layouts are [N, D, H, W, C].
  Taps(const Window& window, const Layout& input, const Layout& output)
      : window_(window), batch_pitch_(input.stride(0)) {
    for (Index axis = 0; axis < 3; ++axis) {
      input_[axis] = input.size(1 + axis);
      pitch_[axis] = input.stride(1 + axis);
      output_[axis] = output.size(1 + axis);
    }
  }

  Index count() const { return window_.taps(); }

  /// The distance in the input between the windows of neighbouring pixels.
  Index step() const { return window_.stride[2] * pitch_[2]; }

  /// How many pixels of a line, from this one on, have the same taps inside the volume.
  Index alike_from(Index pixel) const {
    const Index x = pixel % output_[2];
    const Index first = x * window_.stride[2] - window_.pad[2];
    const Index room = input_[2] - 1 - (window_.size[2] - 1) * window_.dilation[2] - first;
    return first < 0 || room < 0 ? 1 : std::min(room / window_.stride[2] + 1, output_[2] - x);
  }

  /// Calls `visit(tap, offset)` for each tap of an output pixel's window that lies inside the volume.
  template <class Visit>
  void for_each_inside(Index pixel, Visit visit) const {
    Window::Triple corner;
    for (Index axis = 2; axis >= 0; --axis) {
      corner[axis] = pixel % output_[axis] * window_.stride[axis] - window_.pad[axis];
      pixel /= output_[axis];
    }
    const auto along = [&](Index axis, Index tap, Index offset, auto next) {
      const Index dilation = window_.dilation[axis];
      Index i = corner[axis] >= 0 ? 0 : dilation == 1 ? -corner[axis] : ceil_div(-corner[axis], dilation);
      for (Index at = corner[axis] + i * dilation; i < window_.size[axis] && at < input_[axis];
           ++i, at += dilation)
        next(tap * window_.size[axis] + i, offset + at * pitch_[axis]);
    };
    along(0, 0, pixel * batch_pitch_, [&](Index plane, Index plane_offset) {
      along(1, plane, plane_offset,
            [&](Index line, Index line_offset) { along(2, line, line_offset, visit); });
    });
  }

 private:
  Window window_;
  Index batch_pitch_;
  Window::Triple input_{};
  Window::Triple pitch_{};
  Window::Triple output_{};
};

}  // namespace anygpu::detail::host
