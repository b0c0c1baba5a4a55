// GEMM through shared memory, for GPUs where that is fast. The next slice is fetched while this one is
// multiplied.

#include "common.glsl"

#include "block.glsl"

// The invocations form a grid of DOWN rows by 16. Each computes every 16th vector of every DOWN-th row.
#define DOWN (GROUP_SIZE / 16)
#define ITEM_ROWS (BLOCK_ROWS / DOWN)
#define ITEM_VECTORS (BLOCK_VECTORS / 16)

shared vec4 left[BLOCK_ROWS * 4];
shared vec4 right[16 * BLOCK_VECTORS];
vec4 sums[ITEM_ROWS][ITEM_VECTORS];

void multiply_slice() {
  FOR(quad, 4) {
    vec4 right_vectors[4][ITEM_VECTORS];
    FOR(d, 4)
    FOR(v, ITEM_VECTORS) right_vectors[d][v] = right[(quad * 4 + d) * BLOCK_VECTORS + v * 16 + LOCAL_ID % 16];
    FOR(r, ITEM_ROWS) {
      const vec4 row = left[(r * DOWN + LOCAL_ID / 16) * 4 + quad];
      FOR(d, 4) FOR(v, ITEM_VECTORS) sums[r][v] += row[d] * right_vectors[d][v];
    }
  }
}

void main() {
  if (work_item() >= p.items) return;
  const Block block = own_block();
  FOR(r, ITEM_ROWS) FOR(v, ITEM_VECTORS) sums[r][v] = vec4(0);
  fetch_slice(block, 0);
  for (int first_k = 0; first_k < p.k_total; first_k += 16) {
    FOR(i, LEFT_LOADS) left[LOCAL_ID + i * GROUP_SIZE] = next_left[i];
    FOR(i, RIGHT_LOADS) right[LOCAL_ID + i * GROUP_SIZE] = next_right[i];
    barrier();
    fetch_slice(block, first_k + 16);
    multiply_slice();
    barrier();
  }
  FOR(r, ITEM_ROWS)
  FOR(v, ITEM_VECTORS) finish_in_block(block, sums[r][v], r * DOWN + LOCAL_ID / 16, v * 16 + LOCAL_ID % 16);
}
