// The core of GEMM: each work-item keeps TILE_ROWS x TILE_VECTORS sums in registers.
// The right-hand matrix `b` comes as panels of p.panel_tiles tiles. Items walk across a panel, then down a
// band of row tiles, then over the panels, so that a band and a panel are all the cache must hold.

#define Tile OWN(Tile)
#define Sums OWN(Sums)
#define Row OWN(Row)
#define find_tile OWN(find_tile)
#define tile_row OWN(tile_row)
#define start_sums OWN(start_sums)
#define accumulate OWN(accumulate)
#define finish_tile OWN(finish_tile)

typedef struct {
  int batch, row, column;
  int b_at;      // Of the tile's columns in the panel's first row.
  int next_row;  // The same in the next row to multiply by.
  int block;     // That row's, in a blocked panel.
  size_t ahead;  // The address of what to prefetch next.
} Tile;

typedef Vector Sums[TILE_ROWS][TILE_VECTORS];

#define FOR_TILE_ROWS(r) UNROLL for (int r = 0; r < TILE_ROWS; ++r)
#define FOR_TILE_VECTORS(v) UNROLL for (int v = 0; v < TILE_VECTORS; ++v)

// On a CPU, the tiles of a band share the work of bringing the next panel into the cache.
#undef ADDRESS_IN_B
#undef FETCH_AHEAD
#if GROUP_SIZE == 1 && (defined(__x86_64__) || defined(__aarch64__))
#define ADDRESS_IN_B(at) ((size_t)(b + (at)))
#define FETCH_AHEAD(tile) __builtin_prefetch((const void*)(tile->ahead += p.ahead_step), 0, 2)
#else
#define ADDRESS_IN_B(at) 0
#define FETCH_AHEAD(tile)
#endif

// False for an item that has no work.
INLINE bool find_tile(PARAMETERS, Tile* tile) {
  int item = work_item();
  if (item >= p.items) return false;
  const int in_panel = pop_digit(&item, p.panel_tiles) * TILE_VECTORS * LANES;
  const int in_band = pop_digit(&item, p.band_tiles);
  const int panel = pop_digit(&item, p.panels);
  tile->row = (pop_digit(&item, p.bands) * p.band_tiles + in_band) * TILE_ROWS;
  tile->column = panel * p.panel_tiles * TILE_VECTORS * LANES + in_panel;
  tile->batch = item;
  tile->b_at = AT(b, item) + panel * p.b_panel_stride + in_panel;
  tile->next_row = tile->b_at;
  tile->ahead = ADDRESS_IN_B(tile->b_at + p.b_panel_stride) + in_band * p.ahead_share;
  return tile->row < p.batch_rows && tile->column < p.columns;
}

// Rows past the end repeat the last one, and are not stored.
INLINE int tile_row(const Params p, Tile tile, int r) { return min(tile.row + r, p.batch_rows - 1); }

typedef global const ELEMENT(a) * Row;

// Loads K_STEP neighbours from each row.
#undef LOAD_LEFT
#if K_STEP == 4
#define LOAD_LEFT(left, k) FOR_TILE_ROWS(r) vstore4(OWN(a_load)(rows[r], k, 1, 0, 0), 0, left[r])
#else
#define LOAD_LEFT(left, k) FOR_TILE_ROWS(r) left[r][0] = OWN(a_load)(rows[r], k, 1, 0, 0).s0
#endif

// Each kind of panel in core/ir/panels.hpp has two functions. `start_sums` sets the sums and finds the first
// row of the panel. `accumulate` adds the product of p.k_per_tap columns of `rows` and one tap of the panel.
#if PANELS == 1
#include "tile_bytes.h"
#elif PANELS == 2
#include "tile_blocked.h"
#else
INLINE void start_sums(PARAMETERS, Tile* tile, Sums sums) {
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = 0;
}

INLINE void accumulate(PARAMETERS, Tile* tile, Sums sums, Row rows[TILE_ROWS]) {
  for (int k = 0; k < p.k_per_tap; k += K_STEP) {
    FETCH_AHEAD(tile);
    TYPE left[TILE_ROWS][K_STEP];
    LOAD_LEFT(left, k);
    UNROLL for (int d = 0; d < K_STEP; ++d, tile->next_row += p.b_k_stride) {
      Vector right[TILE_VECTORS];
      FOR_TILE_VECTORS(v) right[v] = LOAD(b, tile->next_row, v * LANES, 0);
      FOR_TILE_ROWS(r)
      FOR_TILE_VECTORS(v) sums[r][v] = multiply_add(sums[r][v], (Vector)(left[r][d]), right[v]);
    }
  }
}
#endif

INLINE void finish_tile(PARAMETERS, Tile tile, Sums sums) {
  const int first = tile.batch * p.batch_rows + tile.row;
  const int rows = min(TILE_ROWS, p.batch_rows - tile.row);
  const int vectors = min(TILE_VECTORS, (p.columns - tile.column + LANES - 1) / LANES);
#if GROUP_SIZE == 1
  // A CPU spills cheaply, and a loop compiles far sooner than a copy of the epilogue for every vector.
  Sums spilled;
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) spilled[r][v] = sums[r][v];
  _Pragma("unroll 1") for (int r = 0; r < rows; ++r) {
    _Pragma("unroll 1") for (int v = 0; v < vectors; ++v) {
      FINISH(spilled[r][v], first + r, tile.column + v * LANES);
    }
  }
#else
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) {
    if (r < rows && v < vectors) FINISH(sums[r][v], first + r, tile.column + v * LANES);
  }
#endif
}
