// The work split of matrix products and, with HAS_WINDOW, convolutions that go through shared memory. A
// work-group computes BLOCK_ROWS x BLOCK_COLUMNS results from slices 16 deep. `b` comes as tile.glsl says.

#if HAS_WINDOW
#include "window.glsl"
#endif

#define BLOCK_VECTORS (BLOCK_COLUMNS / 4)
#define LEFT_LOADS (BLOCK_ROWS * 4 / GROUP_SIZE)
#define RIGHT_LOADS (BLOCK_VECTORS * 16 / GROUP_SIZE)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)
#define MEMBER int(gl_LocalInvocationID.x)

struct Block {
  int batch, row, column;
  int b_at;  // Of the columns that this invocation fetches.
};

// The invocation's share of a slice. Vector i has the place MEMBER + i * GROUP_SIZE in row-major order.
vec4 next_left[LEFT_LOADS];
vec4 next_right[RIGHT_LOADS];

Block own_block() {
  Block block;
  block.batch = work_item() / GROUP_SIZE;
  block.column = pop_digit(block.batch, p.blocks_across) * BLOCK_COLUMNS;
  block.row = pop_digit(block.batch, p.blocks_down) * BLOCK_ROWS;
  int panel = min(block.column + MEMBER % BLOCK_VECTORS * 4, (p.columns - 1) & ~3);
  const int in_panel = pop_digit(panel, p.panel_width);
  block.b_at = b_at(block.batch) + panel * p.b_panel_stride + in_panel;
  return block;
}

// Four neighbours along the depth, which runs through all the taps.
vec4 left_at(int batch, int row, int k) {
  if (k >= p.all_depth) return vec4(0);
#if HAS_WINDOW
  const Corner corner = corner_of(row);
  const int channel = pop_digit(k, p.depth);
  const int kx = pop_digit(k, p.window_x);
  const int ky = pop_digit(k, p.window_y);
  if (!tap_is_inside(corner, k, ky, kx)) return vec4(0);
  return a_fetch(a_at(batch) + corner.at + tap_offset(k, ky, kx) + channel);
#else
  return a_fetch(a_at(batch) + row * p.a_row_stride + k);
#endif
}

// Past the depth's end it gives zeros.
void fetch_slice(Block block, int depth) {
  FOR(i, LEFT_LOADS) {
    const int row = min(block.row + (MEMBER + i * GROUP_SIZE) / 4, p.batch_rows - 1);
    next_left[i] = left_at(block.batch, row, depth + MEMBER % 4 * 4);
  }
  FOR(i, RIGHT_LOADS) {
    const int k = depth + (MEMBER + i * GROUP_SIZE) / BLOCK_VECTORS;
    next_right[i] = k < p.all_depth ? b_fetch(block.b_at + k * p.b_depth_stride) : vec4(0);
  }
}

void finish_in_block(Block block, vec4 sums, int row, int vector) {
  const int column = block.column + vector * 4;
  if (block.row + row < p.batch_rows && column < p.columns)
    finish(sums, block.batch * p.batch_rows + block.row + row, column);
}
