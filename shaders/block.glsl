// The work split of GEMMs and, with HAS_WINDOW, convolutions that go through shared memory. A work-group
// computes BLOCK_ROWS x BLOCK_COLUMNS results, and walks K in slices of 16. `b` is packed as tile.glsl
// describes.

#if HAS_WINDOW
#include "window.glsl"
#endif

#if PANELS == 2
#include "blocked.glsl"
#endif

#define BLOCK_VECTORS (BLOCK_COLUMNS / 4)
#define LEFT_LOADS (BLOCK_ROWS * 4 / GROUP_SIZE)
#define RIGHT_LOADS (BLOCK_VECTORS * 16 / GROUP_SIZE)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)
#define LOCAL_ID int(gl_LocalInvocationID.x)

struct Block {
  int batch, row, column;
  int b_at;  // Of the columns that this invocation fetches.
};

// The invocation's share of a slice. Vector i has the place LOCAL_ID + i * GROUP_SIZE in row-major order.
vec4 next_left[LEFT_LOADS];
vec4 next_right[RIGHT_LOADS];

Block own_block() {
  Block block;
  block.batch = work_item() / GROUP_SIZE;
  block.column = pop_digit(block.batch, p.blocks_across) * BLOCK_COLUMNS;
  block.row = pop_digit(block.batch, p.blocks_down) * BLOCK_ROWS;
  int panel = min(block.column + LOCAL_ID % BLOCK_VECTORS * 4, (p.columns - 1) & ~3);
  const int in_panel = pop_digit(panel, p.panel_width);
  block.b_at = b_at(block.batch) + panel * p.b_panel_stride + in_panel;
  return block;
}

// Four neighbours along K, which in a convolution runs through the channels of every tap.
vec4 left_at(int batch, int row, int k) {
  if (k >= p.k_total) return vec4(0);
#if HAS_WINDOW
  const Corner corner = corner_of(row);
  const int channel = pop_digit(k, p.k_per_tap);
  const int kx = pop_digit(k, p.window_x);
  const int ky = pop_digit(k, p.window_y);
  if (!tap_is_inside(corner, k, ky, kx)) return vec4(0);
  return a_fetch(a_at(batch) + corner.at + tap_offset(k, ky, kx) + channel);
#else
  return a_fetch(a_at(batch) + row * p.a_row_stride + k);
#endif
}

// Four neighbouring columns.
vec4 right_at(Block block, int k) {
  if (k >= p.k_total) return vec4(0);
#if PANELS == 2
  const int tap = HAS_WINDOW == 1 ? int(uint(k) / p.k_per_tap) : 0;
  const uint in_tap = k - tap * p.k_per_tap + p.first_k + block.batch * p.k_per_part;
  const int which = tap * p.tap_blocks + int(in_tap / p.block_size);
  const uvec4 words = b_fetch(block.b_at + (tap * p.tap_rows + int(in_tap / CODES_PER_WORD)) * p.b_k_stride);
  return decoded(words, int(in_tap % CODES_PER_WORD), zero_points_at(block.b_at, which),
                 scales_at(block.b_at, which));
#else
  return b_fetch(block.b_at + k * p.b_k_stride);
#endif
}

// Past the end of K it gives zeros.
void fetch_slice(Block block, int first_k) {
  FOR(i, LEFT_LOADS) {
    const int row = min(block.row + (LOCAL_ID + i * GROUP_SIZE) / 4, p.batch_rows - 1);
    next_left[i] = left_at(block.batch, row, first_k + LOCAL_ID % 4 * 4);
  }
  FOR(i, RIGHT_LOADS) {
    const int k = first_k + (LOCAL_ID + i * GROUP_SIZE) / BLOCK_VECTORS;
    next_right[i] = right_at(block, k);
  }
}

void finish_in_block(Block block, vec4 sums, int row, int vector) {
  const int column = block.column + vector * 4;
  if (block.row + row < p.batch_rows && column < p.columns)
    finish(sums, block.batch * p.batch_rows + block.row + row, column);
}
