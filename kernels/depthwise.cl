// Depthwise convolution, with lanes along the channels. A row of an area is WIDTH neighbouring pixels.
// They share one load of the INPUT_WIDTH input pixels that TAPS taps of a window's line can reach.
//
// Unless LINES is 0, the window is fixed at LINES x TAPS. A line's last tile starts at p.last_tile_start,
// which may overlap its neighbour, so that only EDGE input pixels at either end of a tile can lie in the
// padding.

#include "common.h"

#include "area.h"
#include "window.h"

#define add_line OWN(add_line)

#define INPUT_WIDTH ((WIDTH - 1) * STRIDE + TAPS)

INLINE void add_line(PARAMETERS, Factor sums[WIDTH], Corner corner, int kz, int ky, int column) {
  if (!line_is_inside(p, corner, kz, ky)) return;
  const TYPE zero_point = INT16_INPUTS ? p.zero_point : 0;
  const int width = LINES > 0 ? TAPS : p.window_x;
  for (int kx = 0; kx < width; kx += TAPS) {
    const int at = AT(pixels, 0) + corner.at + tap_offset(p, kz, ky, kx);
    const int position = corner.x + kx * p.dilation_x;
    Factor loaded[INPUT_WIDTH];
    UNROLL for (int i = 0; i < INPUT_WIDTH; ++i) {
      const bool inside = (i >= EDGE && i < INPUT_WIDTH - EDGE) || within(position + i, p.in_x);
      loaded[i] =
          inside ? as_factor(LOAD(pixels, at + i * p.pitch_x, column, p.columns) - zero_point) : (Factor)(0);
    }
    const int tap = (kz * p.window_y + ky) * width + kx;
    UNROLL for (int t = 0; t < TAPS; ++t) {
      const Factor weight =
          as_factor(LOAD(weights, AT(weights, 0) + (tap + t) * p.tap_pitch, column, p.columns));
      UNROLL for (int i = 0; i < WIDTH; ++i) sums[i] = multiply_add(sums[i], loaded[i * STRIDE + t], weight);
    }
  }
}

KERNEL(depthwise) {
  const Area area = own_area(p);
  FOR_ROWS(area, tile) {
    int line = tile;
    const int own_first = POP_DIGIT(line, tiles_per_line) * WIDTH;
    const int first = min(own_first, p.last_tile_start);
    const Corner corner = corner_in_line(p, line, first);

    FOR_COLUMNS(area, column) {
      Factor sums[WIDTH];
      UNROLL for (int i = 0; i < WIDTH; ++i) sums[i] = 0;
      for (int kz = 0; kz < WINDOW_Z; ++kz) {
#if LINES > 0
        UNROLL for (int ky = 0; ky < LINES; ++ky) add_line(ARGUMENTS, sums, corner, kz, ky, column);
#else
        for (int ky = 0; ky < p.window_y; ++ky) add_line(ARGUMENTS, sums, corner, kz, ky, column);
#endif
      }
      const int row = line * p.out_x + first;
      const int count = EDGE < INPUT_WIDTH ? WIDTH : min(WIDTH, p.out_x - first);
#if GROUP_SIZE == 1
      // As in tile.h, a loop compiles far sooner than a copy of the epilogue for every vector.
      Vector spilled[WIDTH];
      UNROLL for (int i = 0; i < WIDTH; ++i) spilled[i] = sums[i];
      _Pragma("unroll 1") for (int i = own_first - first; i < count; ++i) FINISH(spilled[i], row + i, column);
#else
      UNROLL for (int i = 0; i < WIDTH; ++i) {
        if (first + i >= own_first && i < count) FINISH(as_vector(sums[i]), row + i, column);
      }
#endif
    }
  }
}
