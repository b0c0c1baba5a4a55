// A tile of products of bytes. `a` is read as words of four, so p.k_per_tap counts words. With FLIPS_LEFT
// their top bits are flipped first, to make them signed, or unsigned if UNSIGNED_LEFT. With ROW_SUMS the
// weights have a zero point, whose share is its product with the sum of a row's bytes.
//
// A word is multiplied in PARTS: in one by a dot instruction, in two pairs of shorts on other x86 CPUs, or
// byte by byte in floats, which GPUs multiply faster than integers. Floats sum EXACT_WORDS exactly.

#define Part OWN(Part)
#define left_part OWN(left_part)
#define right_part OWN(right_part)
#define add_products OWN(add_products)

#undef PARTS
#undef DOT
#if BYTE_DOTS && LANES == 16 && defined(__AVX512BW__) && UNSIGNED_LEFT
#define PARTS 1
typedef i32v Part;
// PoCL's compiler may be told of an older CPU, and then refuses the built-in.
INLINE Part add_products(Part sum, Part left, Part right) {
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(left), "v"(right));
  return sum;
}
#elif BYTE_DOTS && LANES == 4 && !UNSIGNED_LEFT
#define PARTS 1
typedef i32v Part;
#if defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define DOT(a, b) arm_dot(as_char4(a), as_char4(b))
#elif defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define DOT(a, b) dot_4x8packed_ss_int(as_uint(a), as_uint(b))
#elif defined(cl_qcom_dot_product8)
#pragma OPENCL EXTENSION cl_qcom_dot_product8 : enable
// It takes signed by unsigned bytes. The excess is the same for all the columns, so it is computed once.
#define DOT(a, b) \
  qcom_dot8_acc(as_uint(a), as_uint(b) ^ 0x80808080u, -qcom_dot8_acc(as_uint(a), 0x80808080u, 0))
#else
#define DOT(a, b)                                                                                  \
  (as_char4(a).x * as_char4(b).x + as_char4(a).y * as_char4(b).y + as_char4(a).z * as_char4(b).z + \
   as_char4(a).w * as_char4(b).w)
#endif
INLINE Part add_products(Part sum, Part left, Part right) {
  return sum + (int4)(DOT(left.x, right.x), DOT(left.x, right.y), DOT(left.x, right.z), DOT(left.x, right.w));
}
#elif defined(mul_int16_pairs) && UNSIGNED_LEFT
#define PARTS 2
typedef i32v Part;
INLINE Part left_part(uint word, int part) { return (Part)(word) >> 8 * part & 0x00ff00ff; }
INLINE Part right_part(u32v words, int part) { return signed_pairs(words << 8 * (1 - part)); }
INLINE Part add_products(Part sum, Part left, Part right) { return sum + mul_int16_pairs(left, right); }
#else
#define PARTS 4
typedef f32v Part;
INLINE Part left_part(uint word, int part) {
  return UNSIGNED_LEFT ? (float)(word >> 8 * part & 255) : (float)(as_int(word << (24 - 8 * part)) >> 24);
}
INLINE Part right_part(u32v words, int part) { return cast_f32(signed_from(words >> 8 * part, 8)); }
INLINE Part add_products(Part sum, Part left, Part right) { return sum + left * right; }
#endif

#if PARTS == 1
INLINE Part left_part(uint word, int part) { return as_int(word); }
INLINE Part right_part(u32v words, int part) { return JOIN(as_int, LANES)(words); }
#endif

INLINE void start_sums(PARAMETERS, Tile* tile, Sums sums) {
  FOR_TILE_VECTORS(v) {
    const u32v start = RIGHT(tile->b_at + p.parameter_row * B_PITCH, v);
    FOR_TILE_ROWS(r) sums[r][v] = tile->first_k == 0 ? JOIN(as_int, LANES)(start) : 0;
  }
}

INLINE void accumulate(PARAMETERS, Tile* tile, Sums sums, int tap, Row rows[TILE_ROWS]) {
  int k = tile->first_k;
  int b_at = tile->b_at + (tap * p.k_per_tap + k) * B_PITCH;
  do {
    Part partial[TILE_ROWS][TILE_VECTORS];
    Part row_sums[TILE_ROWS];
    FOR_TILE_ROWS(r) row_sums[r] = 0;
#if PARTS == 4
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) partial[r][v] = 0;
#else
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) partial[r][v] = sums[r][v];
#endif
    for (const int end = PARTS == 4 ? min(k + EXACT_WORDS, tile->end_k) : tile->end_k; k < end; k += K_STEP) {
      FETCH_AHEAD(tile);
      uint words[TILE_ROWS][K_STEP];
      LOAD_LEFT(words, k);
      UNROLL for (int d = 0; d < K_STEP; ++d, b_at += B_PITCH) {
        UNROLL for (int part = 0; part < PARTS; ++part) {
          Part right[TILE_VECTORS];
          FOR_TILE_VECTORS(v) right[v] = right_part(RIGHT(b_at, v), part);
          FOR_TILE_ROWS(r) {
            const Part left = left_part(FLIPS_LEFT ? words[r][d] ^ 0x80808080u : words[r][d], part);
            FOR_TILE_VECTORS(v) partial[r][v] = add_products(partial[r][v], left, right[v]);
            if (ROW_SUMS) row_sums[r] = add_products(row_sums[r], left, right_part(0x01010101u, part));
          }
        }
      }
    }
    FOR_TILE_ROWS(r) {
      const Vector share =
          ROW_SUMS ? (LANES == 4 ? (Vector)((int)row_sums[r].s0) : cast_i32(row_sums[r])) * p.right_zero_point
                   : 0;
      FOR_TILE_VECTORS(v) sums[r][v] = (PARTS == 4 ? sums[r][v] : 0) + cast_i32(partial[r][v]) - share;
    }
  } while (PARTS == 4 && k < tile->end_k);
}
