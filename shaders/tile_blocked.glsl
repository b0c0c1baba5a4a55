// A tile of products of floats and blocked weights, which are decoded in registers. With WHOLE_WORDS no tap
// ends inside a word.

#include "blocked.glsl"

void start_sums(Tile tile) { FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = vec4(0); }

void accumulate(Tile tile, int tap, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  int right_at = tile.panel + (tap * p.tap_rows + int(uint(tile.first_k) / CODES_PER_WORD)) * B_PITCH;
  for (int k = tile.first_k; k < tile.end_k;) {
    const int block_in_tap = QUOTIENT(k, block_size);  // A counter would cost Mali its last register.
    const int block = tap * p.tap_blocks + block_in_tap;
    Coding codings[TILE_VECTORS];
    FOR_TILE_VECTORS(v) codings[v] = coding_at(0, (tile.panel + v * ACROSS) * LANES, block);
    for (const int end = min((block_in_tap + 1) * p.block_size, tile.end_k); k < end; right_at += B_PITCH) {
      uvec4 words[TILE_VECTORS], high_bits[TILE_VECTORS];
      FOR_TILE_VECTORS(v) {
        words[v] = RIGHT(right_at, v);
        high_bits[v] = high_bits_at(0, (tile.panel + v * ACROSS) * LANES, uint(k) / CODES_PER_WORD);
      }
      // Unrolled, this loop takes all of Adreno's registers.
      const int word_end = WHOLE_WORDS == 1 ? k + CODES_PER_WORD : min(k + CODES_PER_WORD, end);
      [[dont_unroll]] for (; k < word_end; k += K_STEP) {
        vec4 left[TILE_ROWS];
        FOR_TILE_ROWS(r) left[r] = mix(vec4(0), vec4(LEFT(rows[r] + a_steps(k))), bvec4(present[r]));
        UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) {
          const vec4 right = decoded(words[v], high_bits[v], d, codings[v]);
          FOR_TILE_ROWS(r) sums[r][v] = fma(vec4(left[r][d]), right, sums[r][v]);
        }
        FOR_TILE_VECTORS(v) {
          words[v] = words[v] >> (K_STEP * CODE_BITS - 1) >> 1;
          high_bits[v] >>= K_STEP * 4;
        }
      }
    }
  }
}
