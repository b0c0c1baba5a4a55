// A tile of products of floats and blocked weights, which are decoded in registers. With WHOLE_WORDS no tap
// ends inside a word.

#include "blocked.h"

INLINE void start_sums(PARAMETERS, Tile* tile, Sums sums) {
  const uint first = p.first_k + tile->batch * p.k_per_part;
  tile->next_row += first / CODES_PER_WORD * p.b_k_stride;
  tile->block = first / p.block_size;
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = 0;
}

INLINE void accumulate(PARAMETERS, Tile* tile, Sums sums, Row rows[TILE_ROWS]) {
  for (int k = 0; k < p.k_per_tap; tile->block += p.tap_blocks > 0) {
    Vector scales[TILE_VECTORS], zero_points[TILE_VECTORS];
    FOR_TILE_VECTORS(v) {
      scales[v] = scales_at(ARGUMENTS, tile->b_at + v * LANES, tile->block);
      zero_points[v] = zero_points_at(ARGUMENTS, tile->b_at + v * LANES, tile->block);
    }
    for (const int end = min(k + p.block_size, p.k_per_tap); k < end;
         k += CODES_PER_WORD, tile->next_row += p.b_k_stride) {
      FETCH_AHEAD(tile);
      u32v words[TILE_VECTORS];
      FOR_TILE_VECTORS(v) words[v] = LOAD(b, tile->next_row, v * LANES, 0);
      UNROLL for (int step = 0; step < CODES_PER_WORD; step += K_STEP) {
        if (!WHOLE_WORDS && k + step >= end) break;
        float left[TILE_ROWS][K_STEP];
        LOAD_LEFT(left, k + step);
        UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) {
          const Vector right = decoded(words[v], step + d, zero_points[v], scales[v]);
          FOR_TILE_ROWS(r) sums[r][v] += left[r][d] * right;
        }
      }
    }
  }
}
