// Batched GEMM. The rows of `a` are contiguous; tile.h has the work split and the layout of `b`.

#include "common.h"

#include "tile.h"

KERNEL(gemm) {
  Tile tile;
  if (!find_tile(p, &tile)) return;

  Row rows[TILE_ROWS];
  FOR_TILE_ROWS(r) rows[r] = a + AT(a, tile.batch) + tile_row(p, tile, r) * p.a_row_stride;

  Sums sums;
  clear(sums);
  int panel = tile.b_at;
  size_t ahead = FIRST_AHEAD(tile);
  accumulate(ARGUMENTS, sums, rows, &panel, &ahead);
  finish_tile(ARGUMENTS, tile, sums);
}
