// Batched GEMM. The rows of `a` are contiguous; tile.h has the work split and the layout of `b`.

#include "common.h"

#include "tile.h"

KERNEL(gemm) {
  DECLARE_TEAM_SUMS;
  Tile tile;
  if (!find_tile(ARGUMENTS, &tile)) return;

  Row rows[TILE_ROWS];
  FOR_TILE_ROWS(r) rows[r] = ROW_AT(AT(a, tile.batch) + tile_row(p, tile, r) * p.a_row_stride);

  Sums sums;
  start_sums(ARGUMENTS, &tile, sums);
  accumulate(ARGUMENTS, &tile, sums, 0, rows);
  finish_tile(ARGUMENTS, tile, sums, team_sums);
}
