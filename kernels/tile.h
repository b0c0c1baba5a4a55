// The core of GEMM: each work-item keeps TILE_ROWS x TILE_VECTORS sums in registers.
// The right-hand matrix `b` comes as panels of p.panel_tiles tiles. Items walk across a panel, then down a
// band of row tiles, then over the panels, so that a band and a panel are all the cache must hold.

#define Tile OWN(Tile)
#define Sums OWN(Sums)
#define Row OWN(Row)
#define find_tile OWN(find_tile)
#define tile_row OWN(tile_row)
#define clear OWN(clear)
#define dots OWN(dots)
#define accumulate OWN(accumulate)
#define finish_tile OWN(finish_tile)

typedef struct {
  int batch, row, column;
  int b_at;
  int ahead;  // In bytes from this panel to the tile's share of the next one.
} Tile;

typedef Vector Sums[TILE_ROWS][TILE_VECTORS];

#define FOR_TILE_ROWS(r) UNROLL for (int r = 0; r < TILE_ROWS; ++r)
#define FOR_TILE_VECTORS(v) UNROLL for (int v = 0; v < TILE_VECTORS; ++v)

// False for an item that has no work.
INLINE bool find_tile(const Params p, Tile* tile) {
  int item = work_item();
  if (item >= p.items) return false;
  const int in_panel = pop_digit(&item, p.panel_tiles) * TILE_VECTORS * LANES;
  const int in_band = pop_digit(&item, p.band_tiles);
  const int panel = pop_digit(&item, p.panels);
  tile->row = (pop_digit(&item, p.bands) * p.band_tiles + in_band) * TILE_ROWS;
  tile->column = panel * p.panel_tiles * TILE_VECTORS * LANES + in_panel;
  tile->batch = item;
  tile->b_at = AT(b, item) + panel * p.b_panel_stride + in_panel;
  tile->ahead = p.b_panel_stride * (int)sizeof(ELEMENT(b)) + in_band * p.ahead_share;
  return tile->row < p.batch_rows && tile->column < p.columns;
}

// Rows past the end repeat the last one, and are not stored.
INLINE int tile_row(const Params p, Tile tile, int r) { return min(tile.row + r, p.batch_rows - 1); }

INLINE void clear(Sums sums) { FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = 0; }

// On a CPU, the tiles of a band share the work of bringing the next panel into the cache.
#undef FIRST_AHEAD
#undef FETCH_AHEAD
#if GROUP_SIZE == 1 && (defined(__x86_64__) || defined(__aarch64__))
#define FIRST_AHEAD(tile) ((size_t)(b + tile.b_at) + tile.ahead)
#define FETCH_AHEAD(address) __builtin_prefetch((const void*)(address), 0, 2)
#else
#define FIRST_AHEAD(tile) 0
#define FETCH_AHEAD(address)
#endif

typedef global const ELEMENT(a) * Row;

#if BYTE_DOTS
#if defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define DOT(a, word) arm_dot(a, as_char4(word))
#else
#define DOT(a, word) \
  (a.x * as_char4(word).x + a.y * as_char4(word).y + a.z * as_char4(word).z + a.w * as_char4(word).w)
#endif

INLINE int4 dots(char4 left, int4 words) {
  return (int4)(DOT(left, words.x), DOT(left, words.y), DOT(left, words.z), DOT(left, words.w));
}

// A word of `b` holds four rows. `a` fits bytes after p.byte_shift is added, whose share is taken off again.
INLINE void accumulate(PARAMETERS, Sums sums, Row rows[TILE_ROWS], int* panel, size_t* ahead) {
  Vector excess[TILE_VECTORS];
  FOR_TILE_VECTORS(v) excess[v] = 0;
  for (int k = 0; k < p.k_per_tap; k += 4, *panel += p.b_k_stride) {
    Vector right[TILE_VECTORS];
    FOR_TILE_VECTORS(v) right[v] = LOAD(b, *panel, v * LANES, 0);
    FOR_TILE_VECTORS(v) excess[v] += dots((char4)((char)p.byte_shift), right[v]);
    FOR_TILE_ROWS(r) {
      const char4 left = convert_char4(OWN(a_load)(rows[r], k, 1, 0, 0) + p.byte_shift);
      FOR_TILE_VECTORS(v) sums[r][v] += dots(left, right[v]);
    }
  }
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] -= excess[v];
}
#else
// Adds the product of p.k_per_tap columns of `rows` and as many rows of the panel, which it moves past.
INLINE void accumulate(PARAMETERS, Sums sums, Row rows[TILE_ROWS], int* panel, size_t* ahead) {
  for (int k = 0; k < p.k_per_tap; k += K_STEP, *ahead += p.ahead_step) {
    FETCH_AHEAD(*ahead);
    TYPE left[TILE_ROWS][K_STEP];
#if K_STEP == 4
    FOR_TILE_ROWS(r) vstore4(OWN(a_load)(rows[r], k, 1, 0, 0), 0, left[r]);
#else
    FOR_TILE_ROWS(r) left[r][0] = OWN(a_load)(rows[r], k, 1, 0, 0).s0;
#endif
    UNROLL for (int d = 0; d < K_STEP; ++d, *panel += p.b_k_stride) {
      Vector right[TILE_VECTORS];
      FOR_TILE_VECTORS(v) right[v] = LOAD(b, *panel, v * LANES, 0);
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
