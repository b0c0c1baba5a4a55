// GEMM through shared memory, for GPUs where that is fast. The next slice is fetched while this one is
// multiplied. With two STAGES of shared memory, a slice takes one barrier instead of two.

#include "common.glsl"

#define Unit Factor
#define UNIT 4
#define LEFT_PADDING Unit(0)

Unit left_unit(int at) { return a_factor(a_steps(at), 0, 0); }

#if PANELS == 2
#include "blocked.glsl"
Unit right_unit(int start, int k) { return Unit(decoded_at(start, k)); }
#else
Unit right_unit(int start, int k) { return b_factor(b_steps(start + k * p.b_k_stride), 0, 0); }
#endif

#include "block.glsl"

// The invocations form a grid of DOWN rows by 16. Each computes every 16th vector of every DOWN-th row.
// Neighbours share a column, because NVIDIA's shared memory serves such a pair at once.
#define DOWN (GROUP_SIZE / 16)
#define ITEM_ROWS (BLOCK_ROWS / DOWN)
#define ITEM_VECTORS (RIGHT_UNITS / 16)
#define OWN_ROW(r) int(r * DOWN + gl_LocalInvocationID.x / 32 * 2 + gl_LocalInvocationID.x % 2)
#define OWN_VECTOR(v) int(v * 16 + gl_LocalInvocationID.x / 2 % 16)
#define FOR_SUMS(r, v) FOR(r, ITEM_ROWS) FOR(v, ITEM_VECTORS)

shared Unit left[STAGES][BLOCK_ROWS][LEFT_UNITS];
shared Unit right[STAGES][SLICE][RIGHT_UNITS];

void multiply_slice(inout Factor totals[ITEM_ROWS][ITEM_VECTORS], int stage) {
  FOR(unit, LEFT_UNITS) {
    Unit rows[ITEM_ROWS];
    FOR(r, ITEM_ROWS) rows[r] = left[stage][OWN_ROW(r)][unit];
    FOR(d, 4) FOR(v, ITEM_VECTORS) {
      const Unit columns = right[stage][unit * 4 + d][OWN_VECTOR(v)];
      FOR(r, ITEM_ROWS) totals[r][v] = fma(Unit(rows[r][d]), columns, totals[r][v]);
    }
  }
}

void main() {
  if (!find_block()) return;
  vec4 sums[ITEM_ROWS][ITEM_VECTORS];
  FOR_SUMS(r, v) sums[r][v] = vec4(0);
  fetch_slice(0);
  for (int first_k = 0, stage = 0; first_k < p.k_total; first_k += SLICE, stage ^= STAGES - 1) {
    FOR(i, LEFT_LOADS) left[stage][LEFT_ROW(i)][LEFT_UNIT] = next_left[i];
    FOR(i, RIGHT_LOADS) right[stage][RIGHT_ROW(i)][RIGHT_UNIT] = next_right[i];
    barrier();
    fetch_slice(first_k + SLICE);
#if F16_MATH
    Factor run[ITEM_ROWS][ITEM_VECTORS];
    FOR_SUMS(r, v) run[r][v] = Factor(0);
    multiply_slice(run, stage);
    FOR_SUMS(r, v) sums[r][v] += vec4(run[r][v]);
#else
    multiply_slice(sums, stage);
#endif
    if (STAGES == 1) barrier();
  }
  FOR_SUMS(r, v) {
    if (is_in_result(OWN_ROW(r), OWN_VECTOR(v) * 4))
      finish_in_block(sums[r][v], OWN_ROW(r), OWN_VECTOR(v) * 4);
  }
}
