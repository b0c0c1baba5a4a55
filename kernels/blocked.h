// Decodes the blocked panels of core/ir/panels.hpp. `b_at` is where some columns lie in a panel's first row.
// If PAIRED, `matrix` 1 stands for the `partners`, whose panels lie alike.

#define Coding OWN(Coding)
#define words_at OWN(words_at)
#define field_at OWN(field_at)
#define float_parameters OWN(float_parameters)
#define coding_at OWN(coding_at)
#define high_bits_at OWN(high_bits_at)
#define scaled OWN(scaled)
#define decoded OWN(decoded)

#define CODES_PER_WORD (32 / CODE_BITS)

// What the codes of a block stand for, in each column.
typedef struct {
  f32v zero_points, scales, offsets;
} Coding;

INLINE u32v words_at(PARAMETERS, int matrix, int b_at, int row) {
#if PAIRED
  if (matrix == 1) return LOAD(partners, b_at - p.b_offset + p.partners_offset + row * p.b_k_stride, 0, 0);
#endif
  return LOAD(b, b_at + row * p.b_k_stride, 0, 0);
}

// A block's field is in the lowest bits.
INLINE u32v field_at(PARAMETERS, int matrix, int b_at, int first_row, uint block, uint bits) {
  const uint per_word = 32 / bits;
  return words_at(ARGUMENTS, matrix, b_at, first_row + block / per_word) >> block % per_word * bits;
}

INLINE f32v float_parameters(u32v field, u32v factors) {
  if (SCALE_BITS == 32) return float_of(field);
  const f32v halves = widen_halves(JOIN(convert_ushort, LANES)(SCALE_BITS == 16 ? field : factors));
  return SCALE_BITS == 16 ? halves : halves * cast_f32(signed_from(field, 8));
}

INLINE Coding coding_at(PARAMETERS, int matrix, int b_at, int block) {
  const u32v factors = SCALE_BITS == 8
                           ? words_at(ARGUMENTS, matrix, b_at, p.factor_row + (block * p.block_size >> 8))
                           : (u32v)(0);
  Coding coding;
  coding.scales =
      float_parameters(field_at(ARGUMENTS, matrix, b_at, p.parameter_row, block, SCALE_BITS), factors);
#if HAS_OFFSETS
  coding.offsets =
      float_parameters(field_at(ARGUMENTS, matrix, b_at, p.offset_row, block, SCALE_BITS), factors >> 16);
#endif
#if ZERO_POINT_BITS == 0
  coding.zero_points = p.zero_point;
#else
  const u32v field = field_at(ARGUMENTS, matrix, b_at, p.zero_point_row, block, ZERO_POINT_BITS);
  coding.zero_points = ZERO_POINT_BITS == 32 ? float_of(field) : cast_f32(cast_i32(field & 255u));
#endif
  return coding;
}

// What the codes in a row of words have above their four bits, with each at the bottom of its nibble.
INLINE u32v high_bits_at(PARAMETERS, int matrix, int b_at, uint row) {
  if (HIGH_BITS == 0) return 0;
  const u32v words = words_at(ARGUMENTS, matrix, b_at, p.high_row + row * HIGH_BITS / 4);
  return words >> row * HIGH_BITS % 4 & 0x11111111u * ((1u << HIGH_BITS) - 1);
}

INLINE f32v scaled(f32v centered, Coding coding) {
  return HAS_OFFSETS ? centered * coding.scales + coding.offsets : centered * coding.scales;
}

INLINE f32v decoded(u32v words, u32v high_bits, int position, Coding coding) {
  u32v codes = words >> position * CODE_BITS & ((1u << CODE_BITS) - 1);
  if (HIGH_BITS > 0) codes |= (high_bits >> position * 4 & 3u) << 4;
  return scaled(cast_f32(cast_i32(codes)) - coding.zero_points, coding);
}
