// Depthwise convolution, with lanes along the channels. kernels/depthwise.cl describes the variants.

#include "common.glsl"

#include "area.glsl"
#include "window.glsl"

#define INPUT_WIDTH ((WIDTH - 1) * STRIDE + TAPS)
#define INNER_PIXELS max(INPUT_WIDTH - 2 * EDGE, 0)

Factor sums[WIDTH];

// What all the lines of a window share. A compiler would not move it out of their branches.
struct Cursors {
  int first_pixel;  // Of the image. It stands in for those in the padding.
  int corner, pixel_step;
  int weights, tap_step;
  int width;
};

// `position` is the place of input pixel 0 in the image's line.
Factor input_pixel(Cursors at, int cursor, int position, int i, int column) {
  const bool inside = any(bvec2(uint(i - EDGE) < INNER_PIXELS, within(position + i, at.width)));
  const Factor pixel = pixels_factor(mix(at.first_pixel, cursor, inside), column, p.columns);
  return mix(Factor(0), INT16_INPUTS == 1 ? pixel - Factor(p.zero_point) : pixel, bvec4(inside));
}

// Each pixel goes into all its sums at once, which leaves the registers to them.
void add_taps(Cursors at, int cursor, int position, int tap, int column) {
  Factor weights[TAPS];
  int tap_at = at.weights + tap * at.tap_step;
  UNROLL for (int t = 0; t < TAPS; ++t, tap_at += at.tap_step) weights[t] =
      weights_factor(tap_at, column, p.columns);
  UNROLL for (int i = 0; i < INPUT_WIDTH; ++i, cursor += at.pixel_step) {
    const Factor pixel = input_pixel(at, cursor, position, i, column);
    UNROLL for (int o = 0; o < WIDTH; ++o) {
      const int t = clamp(i - o * STRIDE, 0, TAPS - 1);
      if (o * STRIDE + t == i) sums[o] = multiply_add(sums[o], pixel, weights[t]);
    }
  }
}

void add_line(Cursors at, Corner corner, int kz, int ky, int column) {
  if (!line_is_inside(corner, kz, ky)) return;
  const int taps = LINES > 0 ? TAPS : p.window_x;
  for (int kx = 0; kx < taps; kx += TAPS) {
    add_taps(at, at.corner + pixels_steps(tap_offset(kz, ky, kx)), corner.x + kx * p.dilation_x,
             (kz * (LINES > 0 ? LINES : p.window_y) + ky) * taps + kx, column);
  }
}

void main() {
  const Area area = own_area();
  FOR_ROWS(area, tile) {
    int line = tile;
    const int own_first = POP_DIGIT(line, tiles_per_line) * WIDTH;
    const int first = min(own_first, p.last_tile_start);
    const Corner corner = corner_in_line(line, first);

    FOR_COLUMNS(area, column) {
      const Cursors at = Cursors(pixels_cursor(pixels_at(0), column),
                                 pixels_cursor(pixels_at(0) + corner.at, column), pixels_steps(p.pitch_x),
                                 weights_cursor(weights_at(0), column), weights_steps(p.tap_pitch), p.in_x);
      UNROLL for (int i = 0; i < WIDTH; ++i) sums[i] = Factor(0);
      for (int kz = 0; kz < WINDOW_Z; ++kz) {
#if LINES > 0
        UNROLL for (int ky = 0; ky < LINES; ++ky) add_line(at, corner, kz, ky, column);
#else
        for (int ky = 0; ky < p.window_y; ++ky) add_line(at, corner, kz, ky, column);
#endif
      }
      // The stores come last, so that the rest shares its loads.
      EPILOGUE_TYPE values[WIDTH];
      const int row = line * p.out_x + first;
      const int last = EDGE < INPUT_WIDTH ? WIDTH - 1 : p.out_x - 1 - first;
      int places[WIDTH];
      UNROLL for (int i = 0; i < WIDTH; ++i) {
        values[i] = apply_epilogue(Vector(sums[i]), row + min(i, last), column);
        places[i] = y_at(row + i);
      }
      UNROLL for (int i = 0; i < WIDTH; ++i) {
        if (EDGE < INPUT_WIDTH ? i >= own_first - first : i <= last)
          y_store(places[i], column, p.columns, values[i]);
      }
    }
  }
}
