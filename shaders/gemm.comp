// Batched GEMM. The rows of `a` are contiguous; tile.glsl has the work split and the layout of `b`.

#include "common.glsl"

#include "tile.glsl"

void main() {
  Tile tile;
  if (!find_tile(tile)) return;

  int rows[TILE_ROWS];
  bool present[TILE_ROWS];
  FOR_TILE_ROWS(r) {
    rows[r] = a_cursor(a_at(tile.batch), 0) + tile_row(tile, r) * a_steps(p.a_row_stride);
    present[r] = true;
  }
  start_sums(tile);
  accumulate(tile, 0, rows, present);
  finish_tile(tile);
}
