// Depthwise convolution, with lanes along the channels. A row of an area is WIDTH neighbouring pixels.
// They share one load of the INPUT_WIDTH input pixels that TAPS taps of a window's line can reach.

#include "common.glsl"

#include "area.glsl"
#include "window.glsl"

#define INPUT_WIDTH ((WIDTH - 1) * STRIDE + TAPS)

Vector sums[WIDTH];

void add_taps(Corner corner, int kz, int ky, int kx, int column) {
  const int at = corner.at + tap_offset(kz, ky, kx);
  const int position = corner.x + kx * p.dilation_x;
  const Vector zero_point = Vector(INT16_INPUTS == 1 ? p.zero_point : 0);
  Vector pixels[INPUT_WIDTH];
  UNROLL for (int i = 0; i < INPUT_WIDTH; ++i) {
    const bool inside = within(position + i, p.in_x);
    pixels[i] =
        mix(Vector(0), x_load(x_at(0) + mix(0, at + i * p.pitch_x, inside), column, p.columns) - zero_point,
            bvec4(inside));
  }
  const int tap = (kz * p.window_y + ky) * p.window_x + kx;
  UNROLL for (int t = 0; t < TAPS; ++t) {
    const Vector weight = weights_load(weights_at(tap + t), column, p.columns);
    UNROLL for (int i = 0; i < WIDTH; ++i) sums[i] += pixels[i * STRIDE + t] * weight;
  }
}

void main() {
  const Area area = own_area();
  FOR_ROWS(area, tile) {
    int line = tile;
    const int first = pop_digit(line, p.tiles_per_line) * WIDTH;
    const Corner corner = corner_in_line(line, first);

    FOR_COLUMNS(area, column) {
      UNROLL for (int i = 0; i < WIDTH; ++i) sums[i] = Vector(0);
      for (int kz = 0; kz < WINDOW_Z; ++kz) {
        for (int ky = 0; ky < p.window_y; ++ky) {
          if (!line_is_inside(corner, kz, ky)) continue;
          for (int kx = 0; kx < p.window_x; kx += TAPS) add_taps(corner, kz, ky, kx, column);
        }
      }
      UNROLL for (int i = 0; i < WIDTH; ++i) {
        if (first + i < p.out_x) finish(sums[i], line * p.out_x + first + i, column);
      }
    }
  }
}
