// Decodes the blocked panels of core/ir/panels.hpp. `start` is where four columns lie in a panel's first row.
// If PAIRED, `matrix` 1 stands for the `partners`, whose panels lie alike.

#define CODES_PER_WORD (32 / CODE_BITS)

// What the codes of a block stand for, in each column.
struct Coding {
  vec4 zero_points, scales, offsets;
};

uvec4 words_at(int matrix, int start, int row) {
#if PAIRED
  if (matrix == 1) return partners_fetch(start - p.b_offset + p.partners_offset + row * p.b_k_stride);
#endif
  return b_fetch(start + row * p.b_k_stride);
}

// A block's field is in the lowest bits.
uvec4 field_at(int matrix, int start, int first_row, uint block, uint bits) {
  const uint per_word = 32 / bits;
  return words_at(matrix, start, first_row + int(block / per_word)) >> block % per_word * bits;
}

vec4 float_parameters(uvec4 field, uvec4 factors) {
  if (SCALE_BITS == 32) return uintBitsToFloat(field);
  return SCALE_BITS == 16 ? from_float16(field) : from_float16(factors) * vec4(signed_from(field, 8));
}

Coding coding_at(int matrix, int start, int block) {
  const uvec4 factors =
      SCALE_BITS == 8 ? words_at(matrix, start, p.factor_row + (block * p.block_size >> 8)) : uvec4(0);
  Coding coding = {vec4(p.zero_point),
                   float_parameters(field_at(matrix, start, p.parameter_row, block, SCALE_BITS), factors),
                   vec4(0)};
#if HAS_OFFSETS
  coding.offsets = float_parameters(field_at(matrix, start, p.offset_row, block, SCALE_BITS), factors >> 16);
#endif
#if ZERO_POINT_BITS > 0
  const uvec4 field = field_at(matrix, start, p.zero_point_row, block, ZERO_POINT_BITS);
  coding.zero_points = ZERO_POINT_BITS == 32 ? uintBitsToFloat(field) : vec4(ivec4(field & 255u));
#endif
  return coding;
}

// What the codes in a row of words have above their four bits, with each at the bottom of its nibble.
uvec4 high_bits_at(int matrix, int start, uint row) {
  if (HIGH_BITS == 0) return uvec4(0);
  const uvec4 words = words_at(matrix, start, p.high_row + int(row * HIGH_BITS / 4));
  return words >> row * HIGH_BITS % 4 & 0x11111111u * ((1u << HIGH_BITS) - 1);
}

vec4 scaled(vec4 centered, Coding coding) {
  return HAS_OFFSETS == 1 ? fma(centered, coding.scales, coding.offsets) : centered * coding.scales;
}

vec4 decoded(uvec4 words, uvec4 high_bits, int position, Coding coding) {
  uvec4 codes = words >> position * CODE_BITS & (1u << CODE_BITS) - 1;
  if (HIGH_BITS > 0) codes |= (high_bits >> position * 4 & 3u) << 4;
  return scaled(vec4(ivec4(codes)) - coding.zero_points, coding);
}

#ifdef SLICE
// For shaders that keep no block's parameters. K runs through all the taps.
vec4 decoded_at(int start, int k) {
  const int tap = HAS_WINDOW == 1 ? QUOTIENT(k, k_per_tap) : 0;
  const uint in_tap = k - tap * p.k_per_tap;
  const int block = tap * p.tap_blocks + QUOTIENT(int(in_tap), block_size);
  const int row = tap * p.tap_rows + int(in_tap / CODES_PER_WORD);
  return decoded(words_at(0, start, row), high_bits_at(0, start, row), int(in_tap % CODES_PER_WORD),
                 coding_at(0, start, block));
}
#endif
