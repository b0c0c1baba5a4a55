// GEMM and, with HAS_WINDOW, convolution, for GPUs with fast local memory. A work-group computes BLOCK_ROWS x
// BLOCK_COLUMNS results. It walks K in slices of 16, which it first copies to local memory. `b` is packed as
// tile.h describes.

#include "common.h"
#if HAS_WINDOW
#include "window.h"
#endif

#if PANELS == 2
#include "blocked.h"
#endif

#define left_at OWN(left_at)
#define right_at OWN(right_at)

#define BLOCK_VECTORS (BLOCK_COLUMNS / 4)
#define LEFT_LOADS (BLOCK_ROWS * 4 / GROUP_SIZE)
#define RIGHT_LOADS (BLOCK_VECTORS * 16 / GROUP_SIZE)
// The work-items form a grid of DOWN rows by 16. Each computes every 16th vector of every DOWN-th row.
#define DOWN (GROUP_SIZE / 16)
#define ITEM_ROWS (BLOCK_ROWS / DOWN)
#define ITEM_VECTORS (BLOCK_VECTORS / 16)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)

// Four neighbours along K, which in a convolution runs through the channels of every tap.
INLINE Vector left_at(PARAMETERS, int batch, int row, int k) {
  if (k >= p.k_total) return 0;
#if HAS_WINDOW
  const Corner corner = corner_of(p, row);
  const int channel = pop_digit(&k, p.k_per_tap);
  const int kx = pop_digit(&k, p.window_x);
  const int ky = pop_digit(&k, p.window_y);
  if (!tap_is_inside(p, corner, k, ky, kx)) return 0;
  return LOAD(a, AT(a, batch) + corner.at + tap_offset(p, k, ky, kx), channel, 0);
#else
  return LOAD(a, AT(a, batch) + row * p.a_row_stride, k, 0);
#endif
}

// Four neighbouring columns.
INLINE Vector right_at(PARAMETERS, int batch, int b_at, int k) {
  if (k >= p.k_total) return 0;
#if PANELS == 2
  const uint tap = HAS_WINDOW ? (uint)k / p.k_per_tap : 0;
  const uint in_tap = k - tap * p.k_per_tap + p.first_k + batch * p.k_per_part;
  const int block = tap * p.tap_blocks + in_tap / p.block_size;
  const u32v words = LOAD(b, b_at + (tap * p.tap_rows + in_tap / CODES_PER_WORD) * p.b_k_stride, 0, 0);
  return decoded(words, in_tap % CODES_PER_WORD, zero_points_at(ARGUMENTS, b_at, block),
                 scales_at(ARGUMENTS, b_at, block));
#else
  return LOAD(b, b_at + k * p.b_k_stride, 0, 0);
#endif
}

KERNEL(blocks) {
  local Vector left[BLOCK_ROWS * 4];
  local Vector right[16 * BLOCK_VECTORS];
  if (work_item() >= p.items) return;
  const int local_id = get_local_id(0);
  int batch = work_item() / GROUP_SIZE;
  const int first_column = pop_digit(&batch, p.blocks_across) * BLOCK_COLUMNS;
  const int first_row = pop_digit(&batch, p.blocks_down) * BLOCK_ROWS;
  int panel = min(first_column + local_id % BLOCK_VECTORS * 4, (p.columns - 1) & ~3);
  const int in_panel = pop_digit(&panel, p.panel_width);
  const int b_at = AT(b, batch) + panel * p.b_panel_stride + in_panel;

  Vector sums[ITEM_ROWS][ITEM_VECTORS];
  FOR(r, ITEM_ROWS) FOR(v, ITEM_VECTORS) sums[r][v] = 0;
  for (int first_k = 0; first_k < p.k_total; first_k += 16) {
    FOR(i, LEFT_LOADS) {
      const int row = min(first_row + (local_id + i * GROUP_SIZE) / 4, p.batch_rows - 1);
      left[local_id + i * GROUP_SIZE] = left_at(ARGUMENTS, batch, row, first_k + local_id % 4 * 4);
    }
    FOR(i, RIGHT_LOADS) {
      const int k = first_k + (local_id + i * GROUP_SIZE) / BLOCK_VECTORS;
      right[local_id + i * GROUP_SIZE] = right_at(ARGUMENTS, batch, b_at, k);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int part = 0; part < 4; ++part) {
      Vector right_vectors[4][ITEM_VECTORS];
      FOR(d, 4)
      FOR(v, ITEM_VECTORS)
      right_vectors[d][v] = right[(part * 4 + d) * BLOCK_VECTORS + v * 16 + local_id % 16];
      FOR(r, ITEM_ROWS) {
        float row[4];
        vstore4(left[(r * DOWN + local_id / 16) * 4 + part], 0, row);
        FOR(d, 4) FOR(v, ITEM_VECTORS) sums[r][v] += row[d] * right_vectors[d][v];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  FOR(r, ITEM_ROWS) FOR(v, ITEM_VECTORS) {
    const int row = first_row + r * DOWN + local_id / 16;
    const int column = first_column + (v * 16 + local_id % 16) * 4;
    if (row < p.batch_rows && column < p.columns) FINISH(sums[r][v], batch * p.batch_rows + row, column);
  }
  END_TOGETHER;
}
