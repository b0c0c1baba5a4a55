// Matrix products and, with HAS_WINDOW, convolutions, for GPUs with fast local memory. A work-group computes
// BLOCK_ROWS x BLOCK_COLUMNS results, from slices 16 deep that it first copies there. `b` comes as tile.h
// says.

#include "common.h"
#if HAS_WINDOW
#include "window.h"
#endif

#define BLOCK_VECTORS (BLOCK_COLUMNS / 4)
#define LEFT_LOADS (BLOCK_ROWS * 4 / GROUP_SIZE)
#define RIGHT_LOADS (BLOCK_VECTORS * 16 / GROUP_SIZE)
// Work-items stand 16 abreast, and each has every 16th vector of every DOWN-th row.
#define DOWN (GROUP_SIZE / 16)
#define TILE_ROWS (BLOCK_ROWS / DOWN)
#define TILE_VECTORS (BLOCK_VECTORS / 16)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)

// Four neighbours along the depth, which runs through all the taps.
INLINE Vector left_at(PARAMETERS, int batch, int row, int k) {
  if (k >= p.all_depth) return 0;
#if HAS_WINDOW
  const Corner corner = corner_of(p, row);
  const int channel = pop_digit(&k, p.depth);
  const int kx = pop_digit(&k, p.window_x);
  const int ky = pop_digit(&k, p.window_y);
  if (!tap_is_inside(p, corner, k, ky, kx)) return 0;
  return LOAD(a, AT(a, batch) + corner.at + tap_offset(p, k, ky, kx), channel, 0);
#else
  return LOAD(a, AT(a, batch) + row * p.a_row_stride, k, 0);
#endif
}

KERNEL(blocks) {
  local Vector left[BLOCK_ROWS * 4];
  local Vector right[16 * BLOCK_VECTORS];
  if (work_item() >= p.items) return;
  const int member = get_local_id(0);
  int batch = work_item() / GROUP_SIZE;
  const int first_column = pop_digit(&batch, p.blocks_across) * BLOCK_COLUMNS;
  const int first_row = pop_digit(&batch, p.blocks_down) * BLOCK_ROWS;
  int panel = min(first_column + member % BLOCK_VECTORS * 4, (p.columns - 1) & ~3);
  const int in_panel = pop_digit(&panel, p.panel_width);
  const int right_at = AT(b, batch) + panel * p.b_panel_stride + in_panel;

  Vector sums[TILE_ROWS][TILE_VECTORS];
  FOR(r, TILE_ROWS) FOR(v, TILE_VECTORS) sums[r][v] = 0;
  for (int depth = 0; depth < p.all_depth; depth += 16) {
    FOR(i, LEFT_LOADS) {
      const int row = min(first_row + (member + i * GROUP_SIZE) / 4, p.batch_rows - 1);
      left[member + i * GROUP_SIZE] = left_at(ARGUMENTS, batch, row, depth + member % 4 * 4);
    }
    FOR(i, RIGHT_LOADS) {
      const int k = depth + (member + i * GROUP_SIZE) / BLOCK_VECTORS;
      right[member + i * GROUP_SIZE] =
          k < p.all_depth ? LOAD(b, right_at + k * p.b_depth_stride, 0, 0) : (Vector)(0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int quad = 0; quad < 4; ++quad) {
      Vector factors[4][TILE_VECTORS];
      FOR(d, 4)
      FOR(v, TILE_VECTORS) factors[d][v] = right[(quad * 4 + d) * BLOCK_VECTORS + v * 16 + member % 16];
      FOR(r, TILE_ROWS) {
        float row[4];
        vstore4(left[(r * DOWN + member / 16) * 4 + quad], 0, row);
        FOR(d, 4) FOR(v, TILE_VECTORS) sums[r][v] += row[d] * factors[d][v];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  FOR(r, TILE_ROWS) FOR(v, TILE_VECTORS) {
    const int row = first_row + r * DOWN + member / 16;
    const int column = first_column + (v * 16 + member % 16) * 4;
    if (row < p.batch_rows && column < p.columns) FINISH(sums[r][v], batch * p.batch_rows + row, column);
  }
  END_TOGETHER;
}
