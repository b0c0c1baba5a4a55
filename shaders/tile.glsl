// The core of GEMM: each invocation keeps TILE_ROWS x TILE_VECTORS sums in registers. kernels/tile.h
// describes how tiles make up a group, and groups the grid.

#define MEMBERS (GROUP_SIZE / TEAMS)
#define GROUP_ROWS (MEMBERS / ACROSS * TILE_ROWS)
#define GROUP_COLUMNS (ACROSS * TILE_VECTORS * LANES)
// In vectors.
#define B_PITCH (FIXED_PITCH > 0 ? FIXED_PITCH / LANES : b_steps(p.b_k_stride))

struct Tile {
  int batch, group_row, row, column;
  int first_k, end_k;  // The team's share of each tap.
  int panel;           // A cursor at the tile's columns in the panel's first row.
};

Vector sums[TILE_ROWS][TILE_VECTORS];

#define FOR_TILE_ROWS(r) UNROLL for (int r = 0; r < TILE_ROWS; ++r)
#define FOR_TILE_VECTORS(v) UNROLL for (int v = 0; v < TILE_VECTORS; ++v)

// False for an invocation that need not go on.
bool find_tile(out Tile tile) {
  const uint member = gl_LocalInvocationID.x % MEMBERS;
  const int across = int(member % ACROSS) * LANES;
  const int panel = GROUP_Y >> p.panel_shift;
  tile.batch = BATCHED == 1 ? QUOTIENT(GROUP_Z, bands) : 0;
  tile.group_row = ((GROUP_Z - tile.batch * p.bands) * p.band_groups + GROUP_X) * GROUP_ROWS;
  tile.row = tile.group_row + int(member / ACROSS) * TILE_ROWS;
  tile.column = GROUP_Y * GROUP_COLUMNS + across;
  tile.panel = b_cursor(b_at(tile.batch) + panel * p.b_panel_skip, tile.column);
  tile.first_k = TEAMS > 1 ? int(gl_LocalInvocationID.x / MEMBERS) * p.k_per_team : 0;
  tile.end_k = TEAMS > 1 ? min(tile.first_k + p.k_per_team, p.k_per_tap) : p.k_per_tap;
  // Those of a team must all reach the barrier.
  return TEAMS > 1 ? tile.group_row < p.batch_rows
                   : all(lessThan(ivec2(tile.row, tile.column), ivec2(p.batch_rows, p.columns)));
}

// Rows past the end repeat the last one.
int tile_row(Tile tile, int r) {
  return r == 0 && TEAMS == 1 ? tile.row : min(tile.row + r, p.batch_rows - 1);
}

#define RIGHT(cursor, v) b_unit((cursor) + (v) * ACROSS)
#define LEFT(cursor) a_read(cursor, 0, 0)

// Each kind of panel in core/ir/panels.hpp has two functions. `start_sums` sets the sums. `accumulate` adds
// the product of one tap of the panel and the rows of `a` at these cursors. A row that is not `present`
// counts as padding.
#if PANELS == 1
#include "tile_bytes.glsl"
#elif PANELS == 2
#include "tile_blocked.glsl"
#else
#include "tile_plain.glsl"
#endif

#if TEAMS == 1
// With no branch and no store between the rows, they share the epilogue's loads. But copies of a long
// epilogue that are interleaved would spill.
void finish_tile(Tile tile) {
  const int first = tile.batch * p.batch_rows;
  FOR_TILE_VECTORS(v) {
    const int column = tile.column + v * ACROSS * LANES;
    if (v == 0 || column < p.columns) {
#if SHORT_EPILOGUE
      EPILOGUE_TYPE values[TILE_ROWS];
      FOR_TILE_ROWS(r) values[r] = apply_epilogue(sums[r][v], first + tile_row(tile, r), column);
      FOR_TILE_ROWS(r) y_store(y_at(first + tile_row(tile, r)), column, p.columns, values[r]);
#else
      FOR_TILE_ROWS(r) {
        if (tile.row + r < p.batch_rows) finish(sums[r][v], first + tile.row + r, column);
      }
#endif
    }
  }
}
#else
// By invocation, so that only its id need stay in a register throughout the sum.
shared Vector team_sums[TILE_ROWS * TILE_VECTORS][GROUP_SIZE];

void finish_tile(Tile tile) {
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) team_sums[r * TILE_VECTORS + v][gl_LocalInvocationID.x] = sums[r][v];
  barrier();
  for (uint i = gl_LocalInvocationID.x; i < TILE_ROWS * TILE_VECTORS * MEMBERS; i += GROUP_SIZE) {
    const uint place = i / MEMBERS, member = i % MEMBERS;
    const int row = tile.group_row + int(member / ACROSS * TILE_ROWS + place / TILE_VECTORS);
    const int column = GROUP_Y * GROUP_COLUMNS + int(place % TILE_VECTORS * ACROSS + member % ACROSS) * LANES;
    Vector total = team_sums[place][member];
    UNROLL for (int team = 1; team < TEAMS; ++team) total += team_sums[place][team * MEMBERS + member];
    if (row < p.batch_rows && column < p.columns) finish(total, tile.batch * p.batch_rows + row, column);
  }
}
#endif
