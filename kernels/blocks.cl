// GEMM and, with HAS_WINDOW, convolution, for GPUs with fast local memory. A work-group computes BLOCK_ROWS x
// BLOCK_COLUMNS results. It walks K in slices of SLICE, and fetches the next while it multiplies one in local
// memory. With two STAGES of that memory, a slice takes one barrier instead of two. The grid and `b` are as
// tile.h describes.

#include "common.h"
#if HAS_WINDOW
#include "window.h"
#endif

#if PANELS == 2
#include "blocked.h"
#endif

#define Fetcher OWN(Fetcher)
#define right_at OWN(right_at)
#define fetch_slice OWN(fetch_slice)
#define multiply_slice OWN(multiply_slice)

#define LEFT_UNITS (SLICE / 4)
#define RIGHT_UNITS (BLOCK_COLUMNS / 4)
#define LEFT_LOADS (BLOCK_ROWS * LEFT_UNITS / GROUP_SIZE)
#define RIGHT_LOADS (SLICE * RIGHT_UNITS / GROUP_SIZE)
// The work-items form a grid of DOWN rows by 16. Each computes every 16th vector of every DOWN-th row.
// Neighbours share a column, because NVIDIA's local memory serves such a pair at once.
#define DOWN (GROUP_SIZE / 16)
#define ITEM_ROWS (BLOCK_ROWS / DOWN)
#define ITEM_VECTORS (RIGHT_UNITS / 16)
#define OWN_ROW(r) (r * DOWN + LOCAL_ID / 32 * 2 + LOCAL_ID % 2)
#define OWN_VECTOR(v) (v * 16 + LOCAL_ID / 2 % 16)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)
#define FOR_SUMS(r, v) FOR(r, ITEM_ROWS) FOR(v, ITEM_VECTORS)

// A work-item's share of a slice. Vector i has the place LOCAL_ID + i * GROUP_SIZE in row-major order.
typedef struct {
#if HAS_WINDOW
  Corner corners[LEFT_LOADS];
#else
  int starts[LEFT_LOADS];
#endif
  int a_at, b_at;
  Factor left[LEFT_LOADS];
  Factor right[RIGHT_LOADS];
} Fetcher;

// Four neighbouring columns.
INLINE Vector right_at(PARAMETERS, int b_at, int k) {
#if PANELS == 2
  const int tap = HAS_WINDOW ? QUOTIENT(k, k_per_tap) : 0;
  const uint in_tap = k - tap * p.k_per_tap;
  const int block = tap * p.tap_blocks + QUOTIENT(in_tap, block_size);
  const int row = tap * p.tap_rows + in_tap / CODES_PER_WORD;
  return decoded(words_at(ARGUMENTS, 0, b_at, row), high_bits_at(ARGUMENTS, 0, b_at, row),
                 in_tap % CODES_PER_WORD, coding_at(ARGUMENTS, 0, b_at, block));
#else
  return LOAD(b, b_at + k * p.b_k_stride, 0, 0);
#endif
}

// Past the end of K it gives zeros. In a convolution, K runs through the channels of every tap.
INLINE void fetch_slice(PARAMETERS, Fetcher* next, int first_k) {
  int k = first_k + LOCAL_ID % LEFT_UNITS * 4;
  const bool is_in_k = k < p.k_total;
#if HAS_WINDOW
  const int channel = POP_DIGIT(k, k_per_tap);
  const int kx = POP_DIGIT(k, window_x);
  const int ky = HAS_DEPTH ? POP_DIGIT(k, window_y) : k;
  const int kz = HAS_DEPTH ? k : 0;
  const int at = next->a_at + tap_offset(p, kz, ky, kx);
  FOR(i, LEFT_LOADS) {
    const bool inside = is_in_k & tap_is_inside(p, next->corners[i], kz, ky, kx);
    next->left[i] = inside ? as_factor(LOAD(a, at + next->corners[i].at, channel, 0)) : (Factor)(0);
  }
#else
  FOR(i, LEFT_LOADS)
  next->left[i] = is_in_k ? as_factor(LOAD(a, next->a_at + next->starts[i], k, 0)) : (Factor)(0);
#endif
  FOR(i, RIGHT_LOADS) {
    const int row = first_k + (LOCAL_ID + i * GROUP_SIZE) / RIGHT_UNITS;
    next->right[i] = row < p.k_total ? as_factor(right_at(ARGUMENTS, next->b_at, row)) : (Factor)(0);
  }
}

INLINE void multiply_slice(Factor totals[ITEM_ROWS][ITEM_VECTORS], local Factor* left, local Factor* right) {
  FOR(unit, LEFT_UNITS) {
    Factor rows[ITEM_ROWS];
    FOR(r, ITEM_ROWS) rows[r] = left[OWN_ROW(r) * LEFT_UNITS + unit];
    FOR(d, 4) FOR(v, ITEM_VECTORS) {
      const Factor columns = right[(unit * 4 + d) * RIGHT_UNITS + OWN_VECTOR(v)];
      FOR(r, ITEM_ROWS) totals[r][v] += lane_of(rows[r], d) * columns;
    }
  }
}

KERNEL(blocks) {
  local Factor left[STAGES][BLOCK_ROWS * LEFT_UNITS];
  local Factor right[STAGES][SLICE * RIGHT_UNITS];
  const int batch = QUOTIENT(GROUP_Z, bands);
  const int first_row = ((GROUP_Z - batch * p.bands) * p.band_groups + GROUP_X) * BLOCK_ROWS;
  const int first_column = GROUP_Y * BLOCK_COLUMNS;
  if (first_row >= p.batch_rows) return;

  Fetcher next;
  const int fetched = min(first_column + (int)(LOCAL_ID % RIGHT_UNITS) * 4, (p.columns - 1) & ~3);
  next.a_at = AT(a, batch);
  next.b_at = AT(b, batch) + (fetched >> p.panel_shift) * p.b_panel_skip + fetched;
  FOR(i, LEFT_LOADS) {
    const int row = min(first_row + (int)((LOCAL_ID + i * GROUP_SIZE) / LEFT_UNITS), p.batch_rows - 1);
#if HAS_WINDOW
    next.corners[i] = corner_of(p, row);
#else
    next.starts[i] = row * p.a_row_stride;
#endif
  }

  Vector sums[ITEM_ROWS][ITEM_VECTORS];
  FOR_SUMS(r, v) sums[r][v] = 0;
  fetch_slice(ARGUMENTS, &next, 0);
  for (int first_k = 0, stage = 0; first_k < p.k_total; first_k += SLICE, stage ^= STAGES - 1) {
    FOR(i, LEFT_LOADS) left[stage][LOCAL_ID + i * GROUP_SIZE] = next.left[i];
    FOR(i, RIGHT_LOADS) right[stage][LOCAL_ID + i * GROUP_SIZE] = next.right[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    fetch_slice(ARGUMENTS, &next, first_k + SLICE);
#if F16_MATH
    Factor run[ITEM_ROWS][ITEM_VECTORS];
    FOR_SUMS(r, v) run[r][v] = (f16)0;
    multiply_slice(run, left[stage], right[stage]);
    FOR_SUMS(r, v) sums[r][v] += as_vector(run[r][v]);
#else
    multiply_slice(sums, left[stage], right[stage]);
#endif
    if (STAGES == 1) barrier(CLK_LOCAL_MEM_FENCE);
  }
  FOR_SUMS(r, v) {
    const int row = first_row + OWN_ROW(r);
    const int column = first_column + OWN_VECTOR(v) * 4;
    if (row < p.batch_rows && column < p.columns) FINISH(sums[r][v], batch * p.batch_rows + row, column);
  }
  END_TOGETHER;
}
