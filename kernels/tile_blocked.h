// A tile of products of floats and blocked weights, which are decoded in registers. With WHOLE_WORDS no tap
// ends inside a word.

#include "blocked.h"

INLINE void start_sums(PARAMETERS, Tile* tile, Sums sums) {
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = 0;
}

INLINE void accumulate(PARAMETERS, Tile* tile, Sums sums, int tap, Row rows[TILE_ROWS]) {
  int b_at = tile->b_at + (tap * p.tap_rows + (uint)tile->first_k / CODES_PER_WORD) * B_PITCH;
  int block_in_tap = TEAMS > 1 ? QUOTIENT(tile->first_k, block_size) : 0;
  for (int k = tile->first_k; k < tile->end_k;) {
    const int block = tap * p.tap_blocks + block_in_tap++;
    Coding codings[TILE_VECTORS];
    FOR_TILE_VECTORS(v) codings[v] = coding_at(ARGUMENTS, 0, tile->b_at + v * ACROSS * LANES, block);
    for (const int end = min(block_in_tap * p.block_size, tile->end_k); k < end;
         k += CODES_PER_WORD, b_at += B_PITCH) {
      FETCH_AHEAD(tile);
      u32v words[TILE_VECTORS], high_bits[TILE_VECTORS];
      FOR_TILE_VECTORS(v) {
        words[v] = RIGHT(b_at, v);
        high_bits[v] = high_bits_at(ARGUMENTS, 0, tile->b_at + v * ACROSS * LANES, (uint)k / CODES_PER_WORD);
      }
      UNROLL for (int step = 0; step < CODES_PER_WORD; step += K_STEP) {
        if (!WHOLE_WORDS && k + step >= end) break;
        float left[TILE_ROWS][K_STEP];
        LOAD_LEFT(left, k + step);
        UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) {
          const Vector right = decoded(words[v], high_bits[v], step + d, codings[v]);
          FOR_TILE_ROWS(r) sums[r][v] += left[r][d] * right;
        }
      }
    }
  }
}
