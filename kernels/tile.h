// The core of GEMM: each work-item keeps TILE_ROWS x TILE_VECTORS sums in registers.
//
// A group consists of TEAMS, each of which takes its own share of K, so that a small product still has many
// items. A team's members form a grid that is ACROSS wide, and their vectors take turns along a row.
//
// The right-hand matrix `b` comes as panels, of 1 << p.panel_shift groups each. The grid of groups runs down
// a band of rows, then over the columns, then over the bands and the batch, so that a band and a panel are
// all that the cache must hold.

#define Tile OWN(Tile)
#define Sums OWN(Sums)
#define Row OWN(Row)
#define find_tile OWN(find_tile)
#define tile_row OWN(tile_row)
#define start_sums OWN(start_sums)
#define accumulate OWN(accumulate)
#define finish_tile OWN(finish_tile)

#define MEMBERS (GROUP_SIZE / TEAMS)
#define GROUP_ROWS (MEMBERS / ACROSS * TILE_ROWS)
#define GROUP_VECTORS (ACROSS * TILE_VECTORS)
#define B_PITCH (FIXED_PITCH > 0 ? FIXED_PITCH : p.b_k_stride)

typedef struct {
  int batch, group_row, row, column;
  int first_k, end_k;  // The team's share of each tap.
  int b_at;            // Of the tile's columns in the panel's first row.
  size_t ahead;        // The address of what to prefetch next.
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

// False for an item that need not go on.
INLINE bool find_tile(PARAMETERS, Tile* tile) {
  const uint member = LOCAL_ID % MEMBERS;
  tile->batch = BATCHED ? QUOTIENT(GROUP_Z, bands) : 0;
  tile->group_row = ((GROUP_Z - tile->batch * p.bands) * p.band_groups + GROUP_X) * GROUP_ROWS;
  tile->row = tile->group_row + member / ACROSS * TILE_ROWS;
  tile->column = (GROUP_Y * GROUP_VECTORS + member % ACROSS) * LANES;
  tile->b_at = AT(b, tile->batch) + (GROUP_Y >> p.panel_shift) * p.b_panel_skip + tile->column;
  tile->first_k = TEAMS > 1 ? LOCAL_ID / MEMBERS * p.k_per_team : 0;
  tile->end_k = TEAMS > 1 ? min(tile->first_k + p.k_per_team, p.k_per_tap) : p.k_per_tap;
  tile->ahead = ADDRESS_IN_B(tile->b_at + p.b_panel_skip + GROUP_VECTORS * LANES) + GROUP_X * p.ahead_share;
  // Those of a team must all reach the barrier.
  return TEAMS > 1 ? tile->group_row < p.batch_rows : tile->row < p.batch_rows && tile->column < p.columns;
}

// Rows past the end repeat the last one.
INLINE int tile_row(const Params p, Tile tile, int r) { return min(tile.row + r, p.batch_rows - 1); }

// ROW_AT is the row of `a` at an offset, and PADDING_ROW one that stands for a convolution's padding.
#undef ROW_AT
#undef PADDING_ROW
#undef LOAD_ROW
#if LEFT_TEXELS
typedef int Row;
#define ROW_AT(at) (at)
#define PADDING_ROW -1
#define LOAD_ROW(row, k) (HAS_WINDOW && row < 0 ? (Vector)(0) : LOAD(a, row, k, 0))
#else
typedef global const ELEMENT(a) * Row;
#define ROW_AT(at) (a + (at))
#define PADDING_ROW (Row)(zeros + AT(zeros, 0))
#define LOAD_ROW(row, k) OWN(a_load)(row, k, 1, 0, 0)
#endif

// Loads K_STEP neighbours from each row.
#undef LOAD_LEFT
#if K_STEP == 4
#define LOAD_LEFT(left, k) FOR_TILE_ROWS(r) vstore4(LOAD_ROW(rows[r], k), 0, left[r])
#else
#define LOAD_LEFT(left, k) FOR_TILE_ROWS(r) left[r][0] = LOAD_ROW(rows[r], k).s0
#endif

#define RIGHT(at, v) LOAD(b, at, (v) * ACROSS * LANES, 0)

// Each kind of panel in core/ir/panels.hpp has two functions. `start_sums` sets the sums. `accumulate` adds
// the product of `rows` and one tap of the panel.
#if PANELS == 1
#include "tile_bytes.h"
#elif PANELS == 2
#include "tile_blocked.h"
#else
#include "tile_plain.h"
#endif

#undef DECLARE_TEAM_SUMS
#if TEAMS > 1
#define DECLARE_TEAM_SUMS local Vector team_sums[GROUP_SIZE * TILE_ROWS * TILE_VECTORS]

INLINE void finish_tile(PARAMETERS, Tile tile, Sums sums, local Vector* team_sums) {
  const uint vectors = GROUP_ROWS * GROUP_VECTORS;
  const uint first =
      LOCAL_ID / MEMBERS * vectors + (tile.row - tile.group_row) * GROUP_VECTORS + LOCAL_ID % ACROSS;
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) team_sums[first + r * GROUP_VECTORS + v * ACROSS] = sums[r][v];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = LOCAL_ID; i < vectors; i += GROUP_SIZE) {
    const int row = tile.group_row + i / GROUP_VECTORS;
    const int column = (GROUP_Y * GROUP_VECTORS + i % GROUP_VECTORS) * LANES;
    Vector total = team_sums[i];
    UNROLL for (int team = 1; team < TEAMS; ++team) total += team_sums[team * vectors + i];
    if (row < p.batch_rows && column < p.columns) FINISH(total, tile.batch * p.batch_rows + row, column);
  }
  END_TOGETHER;
}
#else
#define DECLARE_TEAM_SUMS local Vector* team_sums = 0

INLINE void finish_tile(PARAMETERS, Tile tile, Sums sums, local Vector* team_sums) {
#if GROUP_SIZE == 1
  const int first = tile.batch * p.batch_rows + tile.row;
  const int rows = min(TILE_ROWS, p.batch_rows - tile.row);
  // A CPU spills cheaply, and a loop compiles far sooner than a copy of the epilogue for every vector.
  const int vectors = min(TILE_VECTORS, (p.columns - tile.column + LANES - 1) / LANES);
  Sums spilled;
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) spilled[r][v] = sums[r][v];
  _Pragma("unroll 1") for (int r = 0; r < rows; ++r) {
    _Pragma("unroll 1") for (int v = 0; v < vectors; ++v) {
      FINISH(spilled[r][v], first + r, tile.column + v * LANES);
    }
  }
#else
  // Without a branch between the rows, they share the epilogue's loads.
  FOR_TILE_VECTORS(v) {
    const int column = tile.column + v * ACROSS * LANES;
    if (v == 0 || column < p.columns) {
      FOR_TILE_ROWS(r) FINISH(sums[r][v], tile.batch * p.batch_rows + tile_row(p, tile, r), column);
    }
  }
#endif
}
#endif
