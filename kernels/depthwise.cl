// Depthwise convolution, with lanes along the channels. A row of an area is WIDTH neighbouring pixels.
// They share one load of the INPUT_WIDTH input pixels that TAPS taps of a window's line can reach.

#include "common.h"

#include "area.h"
#include "window.h"

#define INPUT_WIDTH ((WIDTH - 1) * STRIDE + TAPS)

KERNEL(depthwise) {
  const Area area = own_area(p);
  const TYPE zero_point = INT16_INPUTS ? p.zero_point : 0;
  FOR_ROWS(area, tile) {
    int line = tile;
    const int first = pop_digit(&line, p.tiles_per_line) * WIDTH;
    const Corner corner = corner_in_line(p, line, first);

    FOR_COLUMNS(area, column) {
      Vector sums[WIDTH];
      UNROLL for (int i = 0; i < WIDTH; ++i) sums[i] = 0;

      for (int kz = 0; kz < WINDOW_Z; ++kz) {
        for (int ky = 0; ky < p.window_y; ++ky) {
          if (!line_is_inside(p, corner, kz, ky)) continue;
          for (int kx = 0; kx < p.window_x; kx += TAPS) {
            const int at = AT(x, 0) + corner.at + tap_offset(p, kz, ky, kx);
            const int position = corner.x + kx * p.dilation_x;
            Vector pixels[INPUT_WIDTH];
            UNROLL for (int i = 0; i < INPUT_WIDTH; ++i) {
              pixels[i] = within(position + i, p.in_x)
                              ? LOAD(x, at + i * p.pitch_x, column, p.columns) - zero_point
                              : (Vector)(0);
            }
            const int tap = (kz * p.window_y + ky) * p.window_x + kx;
            UNROLL for (int t = 0; t < TAPS; ++t) {
              const Vector weight = LOAD(weights, AT(weights, tap + t), column, p.columns);
              UNROLL for (int i = 0; i < WIDTH; ++i) sums[i] =
                  multiply_add(sums[i], pixels[i * STRIDE + t], weight);
            }
          }
        }
      }
      UNROLL for (int i = 0; i < WIDTH; ++i) {
        if (first + i < p.out_x) FINISH(sums[i], line * p.out_x + first + i, column);
      }
    }
  }
}
