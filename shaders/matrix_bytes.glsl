// How bytes reach cooperative matrices. K counts words of four, as in tile_bytes.glsl.

#define Element int8_t
#define UNIT 4
#define STEP (MATRIX_DEPTH / 4)
#define FLIP (FLIPS_LEFT == 1 ? 0x80808080u : 0u)
#define LEFT_PADDING Unit(uint(p.padding_word) ^ FLIP)

Unit left_unit(int at) { return a_fetch(at) ^ FLIP; }
Unit right_unit(int start, int k) { return b_fetch(start + k * p.b_k_stride); }

#include "block.glsl"

// A word holds neighbours along K on both sides, so the right-hand matrices lie column by column. Spare words
// spread a matrix over the banks of shared memory.
#define PITCH (SLICE + 4)
#define LEFT_AT(stage, row, k) ((stage * BLOCK_ROWS + row) * PITCH + k)
#define RIGHT_AT(stage, column, k) ((stage * BLOCK_COLUMNS + column) * PITCH + k)
shared uint left[LEFT_AT(STAGES, 0, 0)];
shared uint right[RIGHT_AT(STAGES, 0, 0)];

void share_slice(int stage) {
  FOR(i, LEFT_LOADS) FOR(d, 4) left[LEFT_AT(stage, LEFT_ROW(i), LEFT_UNIT * 4 + d)] = next_left[i][d];
  FOR(i, RIGHT_LOADS) FOR(d, 4) right[RIGHT_AT(stage, RIGHT_UNIT * 4 + d, RIGHT_ROW(i))] = next_right[i][d];
}

#define LOAD_LEFT(matrix, stage, row, k) \
  coopMatLoad(matrix, left, LEFT_AT(stage, row, k), PITCH, gl_CooperativeMatrixLayoutRowMajor)
#define LOAD_RIGHT(matrix, stage, k, column) \
  coopMatLoad(matrix, right, RIGHT_AT(stage, column, k), PITCH, gl_CooperativeMatrixLayoutColumnMajor)
