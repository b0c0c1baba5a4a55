// How float16 operands reach cooperative matrices. An operand that is not stored as OCTETS is converted.

#define Element float16_t
#define UNIT 8
#define STEP MATRIX_DEPTH
#define LEFT_PADDING Unit(0)

#if LEFT_OCTETS
#define left_unit a_octet
#else
Unit left_unit(int at) { return Unit(as_f16(a_fetch(at)), as_f16(a_fetch(at + 4))); }
#endif

#if PANELS == 2
#include "blocked.glsl"
Unit right_unit(int start, int k) {
  return Unit(as_f16(decoded_at(start, k)), as_f16(decoded_at(start + 4, k)));
}
#elif RIGHT_OCTETS
Unit right_unit(int start, int k) { return b_octet(start + k * p.b_k_stride); }
#else
Unit right_unit(int start, int k) {
  const int at = start + k * p.b_k_stride;
  return Unit(as_f16(b_fetch(at)), as_f16(b_fetch(at + 4)));
}
#endif

#include "block.glsl"

// A spare unit in each row spreads a matrix's rows over the banks of shared memory.
#define LEFT_AT(stage, row, unit) ((stage * BLOCK_ROWS + row) * (LEFT_UNITS + 1) + unit)
#define RIGHT_AT(stage, k, unit) ((stage * SLICE + k) * (RIGHT_UNITS + 1) + unit)
shared Unit left[LEFT_AT(STAGES, 0, 0)];
shared Unit right[RIGHT_AT(STAGES, 0, 0)];

void share_slice(int stage) {
  FOR(i, LEFT_LOADS) left[LEFT_AT(stage, LEFT_ROW(i), LEFT_UNIT)] = next_left[i];
  FOR(i, RIGHT_LOADS) right[RIGHT_AT(stage, RIGHT_ROW(i), RIGHT_UNIT)] = next_right[i];
}

#define LOAD_LEFT(matrix, stage, row, k)                                     \
  coopMatLoad(matrix, left, LEFT_AT(stage, row, (k) / UNIT), LEFT_UNITS + 1, \
              gl_CooperativeMatrixLayoutRowMajor)
#define LOAD_RIGHT(matrix, stage, k, column)                                       \
  coopMatLoad(matrix, right, RIGHT_AT(stage, k, (column) / UNIT), RIGHT_UNITS + 1, \
              gl_CooperativeMatrixLayoutRowMajor)
