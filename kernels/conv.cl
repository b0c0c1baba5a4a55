// Dense and grouped convolution as an implicit GEMM: a row is an output pixel, a batch is a group,
// and each tap adds the product of its input pixels' channels. Taps in the padding read from `zeros`.

#include "common.h"

#include "tile.h"
#include "window.h"

KERNEL(conv) {
  DECLARE_TEAM_SUMS;
  Tile tile;
  if (!find_tile(ARGUMENTS, &tile)) return;

  Corner corners[TILE_ROWS];
  FOR_TILE_ROWS(r) corners[r] = corner_of(p, tile_row(p, tile, r));

  Sums sums;
  start_sums(ARGUMENTS, &tile, sums);
  int tap = 0;
  for (int kz = 0; kz < WINDOW_Z; ++kz) {
    for (int ky = 0; ky < p.window_y; ++ky) {
      for (int kx = 0; kx < p.window_x; ++kx) {
        const int offset = AT(a, tile.batch) + tap_offset(p, kz, ky, kx);
        Row rows[TILE_ROWS];
        FOR_TILE_ROWS(r) {
          rows[r] = tap_is_inside(p, corners[r], kz, ky, kx) ? ROW_AT(offset + corners[r].at) : PADDING_ROW;
        }
        accumulate(ARGUMENTS, &tile, sums, tap++, rows);
      }
    }
  }
  finish_tile(ARGUMENTS, tile, sums, team_sums);
}
