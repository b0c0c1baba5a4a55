// A tile of products of signed bytes. `a` is read as words of four, so p.k_per_tap counts words. With
// FLIPS_LEFT their top bits are flipped first, to make them signed. With ROW_SUMS the weights have a zero
// point, whose share is its product with the sum of a row's bytes.

void start_sums(inout Tile tile) {
  const int first = p.first_k + tile.batch * p.k_per_part;
  tile.next_row += first * p.b_k_stride;
  FOR_TILE_VECTORS(v) {
    const Vector start = Vector(b_fetch(tile.b_at + p.parameter_row * p.b_k_stride + v * LANES));
    FOR_TILE_ROWS(r) sums[r][v] = first == 0 ? start : Vector(0);
  }
}

ivec4 left_words(int at, bool present) {
  const ivec4 words = mix(ivec4(p.padding_word), ivec4(a_fetch(at)), bvec4(present));
  return FLIPS_LEFT == 1 ? words ^ 0x80808080 : words;
}

#if BYTE_DOTS
// OpSDot on packed bytes, spelled out because older releases of glslang lack the extension for it.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [ 6018, 6019 ],
                  id = 4450) int signed_dot(int a, int b, spirv_literal int format);

ivec4 dots(int word, ivec4 words) {
  return ivec4(signed_dot(word, words.x, 0), signed_dot(word, words.y, 0), signed_dot(word, words.z, 0),
               signed_dot(word, words.w, 0));
}

void accumulate(inout Tile tile, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  int row_sums[TILE_ROWS];
  FOR_TILE_ROWS(r) row_sums[r] = 0;
  for (int k = 0; k < p.k_per_tap; k += K_STEP) {
    ivec4 right[K_STEP][TILE_VECTORS];
    UNROLL for (int d = 0; d < K_STEP; ++d, tile.next_row += p.b_k_stride) {
      FOR_TILE_VECTORS(v) right[d][v] = ivec4(b_fetch(tile.next_row + v * LANES));
    }
    FOR_TILE_ROWS(r) {
      const ivec4 left = left_words(rows[r] + k, present[r]);
      UNROLL for (int d = 0; d < K_STEP; ++d) {
        FOR_TILE_VECTORS(v) sums[r][v] += dots(left[d], right[d][v]);
        if (ROW_SUMS == 1) row_sums[r] += signed_dot(left[d], 0x01010101, 0);
      }
    }
  }
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] -= row_sums[r] * p.right_zero_point;
}
#else
// GPUs multiply floats faster than integers. They sum so many words exactly: 512 products of at most 2^15.
#define EXACT_WORDS 128

// Here the zero point is simply taken off each weight.
void accumulate(inout Tile tile, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  const int k_per_tap = p.k_per_tap;
  const int panel_stride = p.b_k_stride;
  const float zero_point = ROW_SUMS == 1 ? p.right_zero_point : 0;
  for (int k = 0; k < k_per_tap;) {
    vec4 partial[TILE_ROWS][TILE_VECTORS];
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) partial[r][v] = vec4(0);
    for (const int end = min(k + EXACT_WORDS, k_per_tap); k < end; ++k) {
      vec4 right[4][TILE_VECTORS];
      FOR_TILE_VECTORS(v) {
        const ivec4 words = ivec4(b_fetch(tile.next_row + k * panel_stride + v * LANES));
        UNROLL for (int d = 0; d < 4; ++d) right[d][v] = vec4(words << 24 - 8 * d >> 24) - zero_point;
      }
      FOR_TILE_ROWS(r) {
        const vec4 left = vec4(left_words(rows[r] + k, present[r]).xxxx << ivec4(24, 16, 8, 0) >> 24);
        UNROLL for (int d = 0; d < 4; ++d) FOR_TILE_VECTORS(v) partial[r][v] += left[d] * right[d][v];
      }
    }
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] += Vector(partial[r][v]);
  }
  tile.next_row += k_per_tap * panel_stride;
}
#endif
