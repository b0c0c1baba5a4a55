// A tile of products of floats and blocked weights, which are decoded in registers. With WHOLE_WORDS no tap
// ends inside a word.

#include "blocked.glsl"

void start_sums(inout Tile tile) {
  const uint first = p.first_k + tile.batch * p.k_per_part;
  tile.next_row += int(first / CODES_PER_WORD) * p.b_k_stride;
  tile.block = int(first / p.block_size);
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = vec4(0);
}

void accumulate(inout Tile tile, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  for (int k = 0; k < p.k_per_tap; tile.block += int(p.tap_blocks > 0)) {
    vec4 scales[TILE_VECTORS], zero_points[TILE_VECTORS];
    FOR_TILE_VECTORS(v) {
      scales[v] = scales_at(tile.b_at + v * LANES, tile.block);
      zero_points[v] = zero_points_at(tile.b_at + v * LANES, tile.block);
    }
    for (const int end = min(k + p.block_size, p.k_per_tap); k < end; tile.next_row += p.b_k_stride) {
      uvec4 words[TILE_VECTORS];
      FOR_TILE_VECTORS(v) words[v] = b_fetch(tile.next_row + v * LANES);
      // Unrolled, this loop takes all of Adreno's registers.
      [[dont_unroll]] do {
        vec4 left[TILE_ROWS];
        FOR_TILE_ROWS(r) left[r] = mix(vec4(0), vec4(a_fetch(rows[r] + k)), bvec4(present[r]));
        UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) {
          const vec4 right = decoded(words[v], d, zero_points[v], scales[v]);
          FOR_TILE_ROWS(r) sums[r][v] += left[r][d] * right;
        }
        FOR_TILE_VECTORS(v) words[v] = words[v] >> (K_STEP * CODE_BITS - 1) >> 1;
        k += K_STEP;
      } while ((k & (CODES_PER_WORD - 1)) != 0 && (WHOLE_WORDS == 1 || k < p.k_per_tap));
    }
  }
}
