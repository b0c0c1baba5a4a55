// Decodes the blocked panels of core/ir/panels.hpp. `b_at` is where some columns lie in a panel's first row.

#define field_at OWN(field_at)
#define scales_at OWN(scales_at)
#define zero_points_at OWN(zero_points_at)
#define decoded OWN(decoded)

#define CODES_PER_WORD (32 / CODE_BITS)

// A block's field is in the lowest bits.
INLINE u32v field_at(PARAMETERS, int b_at, int first_row, int block, int bits) {
  const uint per_word = 32 / bits;
  return LOAD(b, b_at + (first_row + block / per_word) * p.b_k_stride, 0, 0) >> block % per_word * bits;
}

INLINE f32v scales_at(PARAMETERS, int b_at, int block) {
  const u32v field = field_at(ARGUMENTS, b_at, p.parameter_row, block, SCALE_BITS);
  return SCALE_BITS == 32 ? float_of(field) : widen_halves(JOIN(convert_ushort, LANES)(field));
}

INLINE f32v zero_points_at(PARAMETERS, int b_at, int block) {
  const u32v field = field_at(ARGUMENTS, b_at, p.zero_point_row, block, ZERO_POINT_BITS);
  return ZERO_POINT_BITS == 32 ? float_of(field) : cast_f32(cast_i32(field & 255u));
}

INLINE f32v decoded(u32v words, int position, f32v zero_points, f32v scales) {
  return (cast_f32(cast_i32(words >> position * CODE_BITS & ((1u << CODE_BITS) - 1))) - zero_points) * scales;
}
