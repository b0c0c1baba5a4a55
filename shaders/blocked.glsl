// Decodes the blocked panels of core/ir/panels.hpp. `start` is where four columns lie in a panel's first row.

#define CODES_PER_WORD (32 / CODE_BITS)

// A block's field is in the lowest bits.
uvec4 field_at(int start, int first_row, uint block, uint bits) {
  const uint per_word = 32 / bits;
  return b_fetch(start + (first_row + int(block / per_word)) * p.b_k_stride) >> block % per_word * bits;
}

vec4 scales_at(int start, int block) {
  const uvec4 field = field_at(start, p.parameter_row, block, SCALE_BITS);
  return SCALE_BITS == 32 ? uintBitsToFloat(field) : from_float16(field);
}

vec4 zero_points_at(int start, int block) {
  const uvec4 field = field_at(start, p.zero_point_row, block, ZERO_POINT_BITS);
  return ZERO_POINT_BITS == 32 ? uintBitsToFloat(field) : vec4(ivec4(field & 255u));
}

vec4 decoded(uvec4 words, int position, vec4 zero_points, vec4 scales) {
  return (vec4(ivec4(words >> position * CODE_BITS & (1u << CODE_BITS) - 1)) - zero_points) * scales;
}

#ifdef SLICE
// For shaders that keep no block's parameters. K runs through all the taps.
vec4 decoded_at(int start, int k) {
  const int tap = HAS_WINDOW == 1 ? QUOTIENT(k, k_per_tap) : 0;
  const uint in_tap = k - tap * p.k_per_tap;
  const int block = tap * p.tap_blocks + QUOTIENT(int(in_tap), block_size);
  const uvec4 words = b_fetch(start + (tap * p.tap_rows + int(in_tap / CODES_PER_WORD)) * p.b_k_stride);
  return decoded(words, int(in_tap % CODES_PER_WORD), zero_points_at(start, block), scales_at(start, block));
}
#endif
