// The core of matrix products: each invocation keeps TILE_ROWS x TILE_VECTORS sums in registers.
// The right-hand matrix `b` comes as panels of p.panel_tiles tiles. Invocations walk across a panel, then
// down a band of row tiles, then over the panels, so that neighbours share their loads.

struct Tile {
  int batch, row, column;
  int b_at;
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
  return work_item() < p.items && tile.row < p.batch_rows && tile.column < p.columns;
}

// Rows past the end repeat the last one, and are not stored.
int tile_row(Tile tile, int r) { return min(tile.row + r, p.batch_rows - 1); }

void clear_sums() { FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = Vector(0); }

// Adds the product of p.depth columns of the rows of `a` and as many rows of the panel.
// A row that is not `present` counts as zeros.
void accumulate(int rows[TILE_ROWS], bool present[TILE_ROWS], int panel) {
  const int depth = p.depth;
  const int panel_stride = p.b_depth_stride;
  for (int k = 0; k < depth; k += DEPTH_STEP) {
    Vector right[DEPTH_STEP][TILE_VECTORS];
    UNROLL for (int d = 0; d < DEPTH_STEP; ++d) {
      FOR_TILE_VECTORS(v) right[d][v] = b_fetch(panel + (k + d) * panel_stride + v * LANES);
    }
    FOR_TILE_ROWS(r) {
      const Vector left = mix(Vector(0), Vector(a_fetch(rows[r] + k)), bvec4(present[r]));
      UNROLL for (int d = 0; d < DEPTH_STEP; ++d) FOR_TILE_VECTORS(v) sums[r][v] += left[d] * right[d][v];
    }
  }
}

void finish_tile(Tile tile) {
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) {
    const int column = tile.column + v * LANES;
    if (tile.row + r < p.batch_rows && column < p.columns) {
      finish(sums[r][v], tile.batch * p.batch_rows + tile.row + r, column);
    }
  }
}
