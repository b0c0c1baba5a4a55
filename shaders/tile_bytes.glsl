// A tile of products of signed bytes. `a` is read as words of four, so p.k_per_tap counts words. With
// FLIPS_LEFT their top bits are flipped first, to make them signed. With ROW_SUMS the weights have a zero
// point, whose share is its product with the sum of a row's bytes.

void start_sums(Tile tile) {
  FOR_TILE_VECTORS(v) {
    const Vector start = Vector(RIGHT(tile.panel + p.parameter_row * B_PITCH, v));
    FOR_TILE_ROWS(r) sums[r][v] = tile.first_k == 0 ? start : Vector(0);
  }
}

ivec4 left_words(int cursor, bool present) {
  const ivec4 words = mix(ivec4(p.padding_word), ivec4(LEFT(cursor)), bvec4(present));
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

void accumulate(Tile tile, int tap, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  int right_at = tile.panel + (tap * p.k_per_tap + tile.first_k) * B_PITCH;
  int row_sums[TILE_ROWS];
  FOR_TILE_ROWS(r) row_sums[r] = 0;
  for (int step = a_steps(tile.first_k); step < a_steps(tile.end_k); ++step, right_at += K_STEP * B_PITCH) {
    ivec4 right[K_STEP][TILE_VECTORS];
    UNROLL for (int d = 0; d < K_STEP; ++d) {
      FOR_TILE_VECTORS(v) right[d][v] = ivec4(RIGHT(right_at + d * B_PITCH, v));
    }
    FOR_TILE_ROWS(r) {
      const ivec4 left = left_words(rows[r] + step, present[r]);
      UNROLL for (int d = 0; d < K_STEP; ++d) {
        FOR_TILE_VECTORS(v) sums[r][v] += dots(left[d], right[d][v]);
        if (ROW_SUMS == 1) row_sums[r] += signed_dot(left[d], 0x01010101, 0);
      }
    }
  }
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] -= row_sums[r] * p.right_zero_point;
}
#else
// GPUs multiply floats faster than integers, and floats sum EXACT_WORDS exactly. Here the zero point is
// simply taken off each weight.
void accumulate(Tile tile, int tap, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  const int pitch = B_PITCH;
  int right_at = tile.panel + (tap * p.k_per_tap + tile.first_k) * pitch;
  const float zero_point = ROW_SUMS == 1 ? p.right_zero_point : 0;
  for (int k = tile.first_k; k < tile.end_k;) {
    vec4 partial[TILE_ROWS][TILE_VECTORS];
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) partial[r][v] = vec4(0);
    for (const int end = min(k + EXACT_WORDS, tile.end_k); k < end; ++k, right_at += pitch) {
      int left[TILE_ROWS];
      FOR_TILE_ROWS(r) left[r] = left_words(rows[r] + k, present[r]).x;
      FOR_TILE_VECTORS(v) {
        const ivec4 words = ivec4(RIGHT(right_at, v));
        UNROLL for (int d = 0; d < 4; ++d) {
          const vec4 right = vec4(words << 24 - 8 * d >> 24) - zero_point;
          FOR_TILE_ROWS(r) partial[r][v] = fma(vec4(left[r] << 24 - 8 * d >> 24), right, partial[r][v]);
        }
      }
    }
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] += Vector(partial[r][v]);
  }
}
#endif
