// How each form of core/base/form.hpp is read and written. A form has a container, which says how to get at
// its bits, and two functions between those bits and its values. The variants in a program share this file.

#define load_lanes JOIN(vload, LANES)
#define store_lanes JOIN(vstore, LANES)

// Left to itself, a CPU's compiler vectorises the store of a ragged end, and prepares for it in the loops
// around.
#if LANES > 4 && defined(__clang__)
#define RARE_PATH volatile
#define RARE_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#else
#define RARE_PATH
#define RARE_LOOP _Pragma("unroll 1")
#endif

// For each container: the ELEMENT of its array, the LANE that READ gives and WRITE takes, and the same for
// whole vectors. Unless it knows the alignment, NVIDIA's compiler makes four loads of a vload4.
#define ELEMENT_wide(T) T
#define LANE_wide(T) T
#define READ_wide(array, at) (array)[at]
#define READ_LANES_wide(T, array, at) load_lanes(0, (array) + (at))
#define READ_ALIGNED_wide(T, array, at) *(global const T##v*)((array) + (at))
#define WRITE_wide(value, at) *(at) = value
#if LANES > 4 && defined(__clang__)
// PoCL's vstore16 writes a vector in three parts.
#define WRITE_LANES_wide(value, at)                                        \
  typedef __typeof__(value + value) __attribute__((aligned(4))) Unaligned; \
  *(global Unaligned*)(at) = value
#else
#define WRITE_LANES_wide(value, at) store_lanes(value, 0, at)
#endif
#define WRITE_ALIGNED_wide(T, value, at) *(global T##v*)(at) = value

// `half` may only be pointed to, and some compilers allow not even a typedef of it.
#define ELEMENT_halves(T) ushort
#define LANE_halves(T) f32
#define READ_halves(array, at) vload_half(0, (global const half*)((array) + (at)))
#define READ_ALIGNED_halves(T, array, at) vloada_half4(0, (global const half*)((array) + (at)))
#define WRITE_halves(value, at) vstore_half(value, 0, (global half*)(at))
#define WRITE_ALIGNED_halves(T, value, at) vstorea_half4(value, 0, (global half*)(at))

INLINE f32v widen_halves(JOIN(ushort, LANES) bits) {
#if LANES == 16 && defined(__AVX512F__)
  // PoCL's vload_half16 converts in two parts.
  return __builtin_ia32_vcvtph2ps512_mask(as_short16(bits), (float16)(0), 0xffff, 4);
#else
  return JOIN(vload_half, LANES)(0, (const half*)&bits);
#endif
}

#if LANES > 4 && defined(__clang__)
typedef JOIN(uchar, LANES) __attribute__((aligned(1))) unaligned_uchar;
typedef JOIN(ushort, LANES) __attribute__((aligned(2))) unaligned_ushort;

// PoCL's vstore16 writes narrow lanes one at a time.
#define STORE_NARROW(T, value, at) \
  *(global unaligned_##T*)(at) = __builtin_convertvector(value, JOIN(T, LANES))

// Its vload_half8 and vstore_half8 assume a vector's alignment, and may crash without it.
#define READ_LANES_halves(T, array, at) widen_halves(*(global const unaligned_ushort*)((array) + (at)))
INLINE void write_halves(f32v value, global ushort* at) {
  JOIN(ushort, LANES) bits;
  JOIN(vstore_half, LANES)(value, 0, (half*)&bits);
  *(global unaligned_ushort*)at = bits;
}
#define WRITE_LANES_halves write_halves
#else
#define STORE_NARROW(T, value, at) store_lanes(JOIN(convert_##T, LANES)(value), 0, at)
#define READ_LANES_halves(T, array, at) JOIN(vload_half, LANES)(0, (global const half*)((array) + (at)))
#define WRITE_LANES_halves(value, at) JOIN(vstore_half, LANES)(value, 0, (global half*)(at))
#endif

#define ELEMENT_shorts(T) ushort
#define LANE_shorts(T) u32
#define READ_shorts(array, at) (uint)(array)[at]
#define READ_LANES_shorts(T, array, at) cast_u32(load_lanes(0, (array) + (at)))
#define READ_ALIGNED_shorts(T, array, at) cast_u32(*(global const ushort4*)((array) + (at)))
#define WRITE_shorts(value, at) *(at) = (ushort)(value)
#define WRITE_LANES_shorts(value, at) STORE_NARROW(ushort, value, at)
#define WRITE_ALIGNED_shorts(T, value, at) *(global ushort4*)(at) = convert_ushort4(value)

#define ELEMENT_bytes(T) uchar
#define LANE_bytes(T) u32
#define READ_bytes(array, at) (uint)(array)[at]
#define READ_LANES_bytes(T, array, at) cast_u32(load_lanes(0, (array) + (at)))
#define READ_ALIGNED_bytes(T, array, at) cast_u32(*(global const uchar4*)((array) + (at)))
#define WRITE_bytes(value, at) *(at) = (uchar)(value)
#define WRITE_LANES_bytes(value, at) STORE_NARROW(uchar, value, at)
#define WRITE_ALIGNED_bytes(T, value, at) *(global uchar4*)(at) = convert_uchar4(value)

// Codes of less than a byte are only read. A vector of them starts at a byte.
INLINE u32v codes_at(global const uchar* first, int bits) {
  uint lanes[LANES];
  UNROLL for (int i = 0; i < LANES; ++i) lanes[i] = first[i * bits / 8] >> (i * bits % 8) & ((1 << bits) - 1);
  return load_lanes(0, lanes);
}

#define ELEMENT_nibbles(T) uchar
#define LANE_nibbles(T) u32
#define READ_nibbles(array, at) ((array)[(at) >> 1] >> ((at) & 1) * 4 & 15u)
#define READ_LANES_nibbles(T, array, at) codes_at((array) + ((at) >> 1), 4)
#define READ_ALIGNED_nibbles READ_LANES_nibbles

#define ELEMENT_crumbs(T) uchar
#define LANE_crumbs(T) u32
#define READ_crumbs(array, at) ((array)[(at) >> 2] >> ((at) & 3) * 2 & 3u)
#define READ_LANES_crumbs(T, array, at) codes_at((array) + ((at) >> 2), 2)
#define READ_ALIGNED_crumbs READ_LANES_crumbs

#define signed_from(codes, bits) (JOIN(as_int, LANES)((codes) << (32 - bits)) >> (32 - bits))

// These two leave infinity and NaN to their callers.
INLINE f32v from_minifloat(u32v codes, uint sign_bit, uint fraction_bits, uint bias) {
  const u32v size = codes & ((1u << sign_bit) - 1);
  const f32v subnormal = cast_f32(size) * as_float((128 - bias - fraction_bits) << 23);
  const u32v normal = (size << (23 - fraction_bits)) + ((127 - bias) << 23);
  return float_of((size < (1u << fraction_bits) ? bits_of(subnormal) : normal) | codes >> sign_bit << 31);
}

INLINE u32v to_float8(f32v x, uint fraction_bits, uint bias, uint highest) {
  const u32v size = bits_of(x) & 0x7fffffffu;
  const u32v subnormal = cast_u32(fmin(float_of(size) * as_float((126 + bias + fraction_bits) << 23), 8.0f));
  const u32v normal = min((size >> (23 - fraction_bits)) - ((127 - bias) << fraction_bits), (u32v)(highest));
  return (size < (128 - bias) << 23 ? subnormal : normal) | bits_of(x) >> 31 << 7;
}

INLINE f32v from_e5m2(u32v codes) {
  const f32v special = float_of(codes >> 7 << 31 | 0x7f800000u | (codes & 3u) << 21);
  return (codes & 124u) == 124u ? special : from_minifloat(codes, 7, 2, 15);
}

// The formats whose NaN is where -0 would be.
INLINE f32v from_fnuz(u32v codes, uint fraction_bits, uint bias) {
  return codes == 128u ? (f32v)(NAN) : from_minifloat(codes, 7, fraction_bits, bias);
}

INLINE u32v to_fnuz(f32v x, uint fraction_bits, uint bias) {
  return isnan(x) ? (u32v)(128) : x == 0.0f ? (u32v)(0) : to_float8(x, fraction_bits, bias, 127);
}

#define CONTAINER_wide wide
#define decode_wide(value) (value)
#define encode_wide(value) (value)
#define CONTAINER_float16 halves
#define decode_float16(value) (value)
#define encode_float16 cast_f32
#define CONTAINER_bfloat16 shorts
#define decode_bfloat16(codes) float_of((codes) << 16)
#define encode_bfloat16(value) (bits_of(cast_f32(value)) >> 16)

#define encode_integer(value) bits_of(cast_i32(value))
#define CONTAINER_int16 shorts
#define decode_int16(codes) signed_from(codes, 16)
#define encode_int16 encode_integer
#define CONTAINER_uint16 shorts
#define decode_uint16 cast_i32
#define encode_uint16 encode_integer
#define CONTAINER_int8 bytes
#define decode_int8(codes) signed_from(codes, 8)
#define encode_int8 encode_integer
#define CONTAINER_uint8 bytes
#define decode_uint8 cast_i32
#define encode_uint8 encode_integer
#define CONTAINER_int4 nibbles
#define decode_int4(codes) signed_from(codes, 4)
#define CONTAINER_uint4 nibbles
#define decode_uint4 cast_i32
#define CONTAINER_int2 crumbs
#define decode_int2(codes) signed_from(codes, 2)
#define CONTAINER_uint2 crumbs
#define decode_uint2 cast_i32

#define CONTAINER_float8_e4m3fn bytes
#define decode_float8_e4m3fn(codes) (((codes) & 127u) == 127u ? (f32v)(NAN) : from_minifloat(codes, 7, 3, 7))
#define encode_float8_e4m3fn(value) to_float8(value, 3, 7, 127)
#define CONTAINER_float8_e5m2 bytes
#define decode_float8_e5m2 from_e5m2
#define encode_float8_e5m2(value) (isnan(value) ? (u32v)(126) : to_float8(value, 2, 15, 124))
#define CONTAINER_float8_e4m3fnuz bytes
#define decode_float8_e4m3fnuz(codes) from_fnuz(codes, 3, 8)
#define encode_float8_e4m3fnuz(value) to_fnuz(value, 3, 8)
#define CONTAINER_float8_e5m2fnuz bytes
#define decode_float8_e5m2fnuz(codes) from_fnuz(codes, 2, 16)
#define encode_float8_e5m2fnuz(value) to_fnuz(value, 2, 16)
#define CONTAINER_float4_e2m1fn nibbles
#define decode_float4_e2m1fn(codes) from_minifloat(codes, 3, 1, 1)
