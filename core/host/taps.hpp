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

  /// Calls `visit(tap, offset)` for each tap of an output pixel's window that lies inside the volume.
  template <class Visit>
  void for_each_inside(Index pixel, Visit visit) const {
    Window::Triple corner;
    for (Index axis = 2; axis >= 0; --axis) {
      corner[axis] = pixel % output_[axis] * window_.stride[axis] - window_.pad[axis];
      pixel /= output_[axis];
    }
    const auto along = [&](Index axis, Index tap, Index offset, auto next) {
      for (Index i = 0, at = corner[axis]; i < window_.size[axis]; ++i, at += window_.dilation[axis]) {
        if (at >= 0 && at < input_[axis]) next(tap * window_.size[axis] + i, offset + at * pitch_[axis]);
      }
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
