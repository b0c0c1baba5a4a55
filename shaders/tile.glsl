// The core of GEMM: each invocation keeps TILE_ROWS x TILE_VECTORS sums in registers.
// The right-hand matrix `b` comes as panels of p.panel_tiles tiles. Invocations walk across a panel, then
// down a band of row tiles, then over the panels, so that neighbours share their loads.

struct Tile {
  int batch, row, column;
  int b_at;      // Of the tile's columns in the panel's first row.
  int next_row;  // The same in the next row to multiply by.
  int block;     // That row's, in a blocked panel.
};

Vector sums[TILE_ROWS][TILE_VECTORS];

#define FOR_TILE_ROWS(r) UNROLL for (int r = 0; r < TILE_ROWS; ++r)
#define FOR_TILE_VECTORS(v) UNROLL for (int v = 0; v < TILE_VECTORS; ++v)

// False for an invocation that has no work.
bool find_tile(out Tile tile) {
  int item = work_item();
  const int in_panel = pop_digit(item, p.panel_tiles) * TILE_VECTORS * LANES;
  const int in_band = pop_digit(item, p.band_tiles);
  const int panel = pop_digit(item, p.panels);
  tile.row = (pop_digit(item, p.bands) * p.band_tiles + in_band) * TILE_ROWS;
  tile.column = panel * p.panel_tiles * TILE_VECTORS * LANES + in_panel;
  tile.batch = item;
  tile.b_at = b_at(item) + panel * p.b_panel_stride + in_panel;
  tile.next_row = tile.b_at;
  tile.block = 0;
  return work_item() < p.items && tile.row < p.batch_rows && tile.column < p.columns;
}

// Rows past the end repeat the last one, and are not stored.
int tile_row(Tile tile, int r) { return min(tile.row + r, p.batch_rows - 1); }

// Each kind of panel in core/ir/panels.hpp has two functions. `start_sums` sets the sums and finds the first
// row of the panel. `accumulate` adds the product of p.k_per_tap columns of the rows of `a` and one tap of
// the panel. A row that is not `present` counts as padding.
#if PANELS == 1
#include "tile_bytes.glsl"
#elif PANELS == 2
#include "tile_blocked.glsl"
#else
void start_sums(inout Tile tile) { FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = Vector(0); }

void accumulate(inout Tile tile, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  const int k_per_tap = p.k_per_tap;
  const int panel_stride = p.b_k_stride;
  for (int k = 0; k < k_per_tap; k += K_STEP) {
    Vector right[K_STEP][TILE_VECTORS];
    UNROLL for (int d = 0; d < K_STEP; ++d) {
      FOR_TILE_VECTORS(v) right[d][v] = b_fetch(tile.next_row + (k + d) * panel_stride + v * LANES);
    }
    FOR_TILE_ROWS(r) {
      const Vector left = mix(Vector(0), Vector(a_fetch(rows[r] + k)), bvec4(present[r]));
      UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) sums[r][v] += left[d] * right[d][v];
    }
  }
  tile.next_row += k_per_tap * panel_stride;
}
#endif

void finish_tile(Tile tile) {
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) {
    const int column = tile.column + v * LANES;
    if (tile.row + r < p.batch_rows && column < p.columns) {
      finish(sums[r][v], tile.batch * p.batch_rows + tile.row + r, column);
    }
  }
}
