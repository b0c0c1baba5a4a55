// Dense and grouped convolution as an implicit GEMM: a row is an output pixel, a batch is a group,
// and each tap adds the product of its input pixels' channels. Taps in the padding read the first pixel and
// discard it.

#include "common.glsl"

#include "tile.glsl"
#include "window.glsl"

void main() {
  Tile tile;
  if (!find_tile(tile)) return;

  Corner corners[TILE_ROWS];
  FOR_TILE_ROWS(r) corners[r] = corner_of(tile_row(tile, r));

  start_sums(tile);
  const int image = a_at(tile.batch);
  for (int kz = 0; kz < WINDOW_Z; ++kz) {
    for (int ky = 0; ky < p.window_y; ++ky) {
      for (int kx = 0; kx < p.window_x; ++kx) {
        const int offset = tap_offset(kz, ky, kx);
        int rows[TILE_ROWS];
        bool present[TILE_ROWS];
        FOR_TILE_ROWS(r) {
          present[r] = tap_is_inside(corners[r], kz, ky, kx);
          rows[r] = a_cursor(image + mix(0, corners[r].at + offset, present[r]), 0);
        }
        accumulate(tile, (kz * p.window_y + ky) * p.window_x + kx, rows, present);
      }
    }
  }
  finish_tile(tile);
}
