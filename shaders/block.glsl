// The work split of GEMMs and, with HAS_WINDOW, convolutions that go through shared memory. A work-group
// computes BLOCK_ROWS x BLOCK_COLUMNS results, and walks K in slices of SLICE. The grid and `b` are as
// kernels/tile.h describes.
//
// Operands are moved as values of the type Unit, which hold UNIT neighbours: along K on the left, and along
// the columns on the right. The shader defines these two, and `left_unit` and `right_unit` to fetch them.

#if HAS_WINDOW
#include "window.glsl"
#endif

#define LEFT_UNITS (SLICE / UNIT)
#define RIGHT_UNITS (BLOCK_COLUMNS / UNIT)
#define LEFT_LOADS (BLOCK_ROWS * LEFT_UNITS / GROUP_SIZE)
#define RIGHT_LOADS (SLICE * RIGHT_UNITS / GROUP_SIZE)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)

// Where the invocation's i-th unit of a slice lies.
#define LEFT_ROW(i) int(gl_LocalInvocationID.x / LEFT_UNITS + i * (GROUP_SIZE / LEFT_UNITS))
#define LEFT_UNIT int(gl_LocalInvocationID.x % LEFT_UNITS)
#define RIGHT_ROW(i) int(gl_LocalInvocationID.x / RIGHT_UNITS + i * (GROUP_SIZE / RIGHT_UNITS))
#define RIGHT_UNIT int(gl_LocalInvocationID.x % RIGHT_UNITS)

int block_batch, block_row, block_column;
int right_start;  // Of the columns that this invocation fetches.
#if HAS_WINDOW
Corner left_corners[LEFT_LOADS];
#else
int left_starts[LEFT_LOADS];
#endif

Unit next_left[LEFT_LOADS];
Unit next_right[RIGHT_LOADS];

// Where a column lies in its panel's first row.
int column_start(int column) {
  return b_at(block_batch) + (column >> p.panel_shift) * p.b_panel_skip + column;
}

// False for a group that has no work.
bool find_block() {
  block_batch = QUOTIENT(GROUP_Z, bands);
  block_row = ((GROUP_Z - block_batch * p.bands) * p.band_groups + GROUP_X) * BLOCK_ROWS;
  block_column = GROUP_Y * BLOCK_COLUMNS;
  right_start = column_start(min(block_column + RIGHT_UNIT * UNIT, (p.columns - 1) & -UNIT));
  FOR(i, LEFT_LOADS) {
    const int row = min(block_row + LEFT_ROW(i), p.batch_rows - 1);
#if HAS_WINDOW
    left_corners[i] = corner_of(row);
    left_corners[i].at += a_at(block_batch);
#else
    left_starts[i] = a_at(block_batch) + row * p.a_row_stride;
#endif
  }
  return block_row < p.batch_rows;
}

// Past the end of K it gives zeros. In a convolution, K runs through the channels of every tap.
void fetch_slice(int first_k) {
  int k = first_k + LEFT_UNIT * UNIT;
  const bool is_in_k = k < p.k_total;
#if HAS_WINDOW
  const int channel = POP_DIGIT(k, k_per_tap);
  const int kx = POP_DIGIT(k, window_x);
  const int ky = HAS_DEPTH == 1 ? POP_DIGIT(k, window_y) : k;
  const int kz = HAS_DEPTH == 1 ? k : 0;
  const int offset = tap_offset(kz, ky, kx) + channel;
  FOR(i, LEFT_LOADS) {
    next_left[i] = is_in_k ? LEFT_PADDING : Unit(0);
    if (all(bvec2(is_in_k, tap_is_inside(left_corners[i], kz, ky, kx))))
      next_left[i] = left_unit(left_corners[i].at + offset);
  }
#else
  FOR(i, LEFT_LOADS) next_left[i] = is_in_k ? left_unit(left_starts[i] + k) : Unit(0);
#endif
  FOR(i, RIGHT_LOADS) {
    const int row = first_k + RIGHT_ROW(i);
    next_right[i] = row < p.k_total ? right_unit(right_start, row) : Unit(0);
  }
}

bool is_in_result(int row, int column) {
  return block_row + row < p.batch_rows && block_column + column < p.columns;
}

void finish_in_block(Vector sums, int row, int column) {
  finish(sums, block_batch * p.batch_rows + block_row + row, block_column + column);
}
