// The maximum or sum of the taps inside the image. A row is an output pixel, and lanes run along the
// channels.

#include "common.glsl"

#include "area.glsl"
#include "window.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, pixel) {
    const Corner corner = corner_of(pixel);
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int kz = 0; kz < WINDOW_Z; ++kz) {
        for (int ky = 0; ky < p.window_y; ++ky) {
          for (int kx = 0; kx < p.window_x; ++kx) {
            if (!tap_is_inside(corner, kz, ky, kx)) continue;
            const int at = x_at(0) + corner.at + tap_offset(kz, ky, kx);
            total = COMBINE(total, x_load(at, column, p.columns));
          }
        }
      }
      finish(total, pixel, column);
    }
  }
}
