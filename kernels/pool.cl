// The maximum or sum of the taps inside the image. A row is an output pixel, and lanes run along the
// channels.

#include "common.h"

#include "area.h"
#include "window.h"

KERNEL(pool) {
  const Area area = own_area(p);
  FOR_ROWS(area, pixel) {
    const Corner corner = corner_of(p, pixel);
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int kz = 0; kz < WINDOW_Z; ++kz) {
        for (int ky = 0; ky < p.window_y; ++ky) {
          for (int kx = 0; kx < p.window_x; ++kx) {
            if (!tap_is_inside(p, corner, kz, ky, kx)) continue;
            const int at = AT(x, 0) + corner.at + tap_offset(p, kz, ky, kx);
            total = COMBINE(total, LOAD(x, at, column, p.columns));
          }
        }
      }
      FINISH(total, pixel, column);
    }
  }
}
