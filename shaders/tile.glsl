// The core of GEMM: each invocation keeps TILE_ROWS x TILE_VECTORS sums in registers.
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

#if BYTE_DOTS
// OpSDot on packed bytes, spelled out because older releases of glslang lack the extension for it.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [ 6018, 6019 ],
                  id = 4450) int signed_dot(int a, int b, spirv_literal int format);

// `left` is brought into bytes by p.byte_shift.
ivec4 dots(ivec4 left, ivec4 words) {
  const ivec4 bytes = (left + p.byte_shift & 255) << ivec4(0, 8, 16, 24);
  const int word = bytes.x | bytes.y | bytes.z | bytes.w;
  return ivec4(signed_dot(word, words.x, 0), signed_dot(word, words.y, 0), signed_dot(word, words.z, 0),
               signed_dot(word, words.w, 0));
}

// A word of `b` holds four rows. The shift's share is taken off at the end.
void accumulate(int rows[TILE_ROWS], bool present[TILE_ROWS], inout int panel) {
  Vector excess[TILE_VECTORS];
  FOR_TILE_VECTORS(v) excess[v] = Vector(0);
  for (int k = 0; k < p.k_per_tap; k += 4, panel += p.b_k_stride) {
    Vector right[TILE_VECTORS];
    FOR_TILE_VECTORS(v) right[v] = b_fetch(panel + v * LANES);
    FOR_TILE_VECTORS(v) excess[v] += dots(Vector(0), right[v]);
    FOR_TILE_ROWS(r) {
      const Vector left = mix(Vector(0), a_fetch(rows[r] + k), bvec4(present[r]));
      FOR_TILE_VECTORS(v) sums[r][v] += dots(left, right[v]);
    }
  }
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] -= excess[v];
}
#else
// Adds the product of p.k_per_tap columns of the rows of `a` and as many rows of the panel, which it moves
// past. A row that is not `present` counts as zeros.
void accumulate(int rows[TILE_ROWS], bool present[TILE_ROWS], inout int panel) {
  const int k_per_tap = p.k_per_tap;
  const int panel_stride = p.b_k_stride;
  for (int k = 0; k < k_per_tap; k += K_STEP) {
    Vector right[K_STEP][TILE_VECTORS];
    UNROLL for (int d = 0; d < K_STEP; ++d) {
      FOR_TILE_VECTORS(v) right[d][v] = b_fetch(panel + (k + d) * panel_stride + v * LANES);
    }
    FOR_TILE_ROWS(r) {
      const Vector left = mix(Vector(0), Vector(a_fetch(rows[r] + k)), bvec4(present[r]));
      UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) sums[r][v] += left[d] * right[d][v];
    }
  }
  panel += k_per_tap * panel_stride;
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
