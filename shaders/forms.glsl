// How each form of core/base/form.hpp is read and written. A narrow form has a number of BITS, and two
// functions between those bits and its values.

ivec4 signed_from(uvec4 codes, int bits) { return bitfieldExtract(ivec4(codes), 0, bits); }

// These two leave infinity and NaN to their callers.
vec4 from_minifloat(uvec4 codes, uint sign_bit, uint fraction_bits, uint bias) {
  const uvec4 size = codes & (1u << sign_bit) - 1;
  const vec4 subnormal = vec4(size) * uintBitsToFloat(128 - bias - fraction_bits << 23);
  const uvec4 normal = (size << 23 - fraction_bits) + (127 - bias << 23);
  const uvec4 bits = mix(normal, floatBitsToUint(subnormal), lessThan(size, uvec4(1u << fraction_bits)));
  return uintBitsToFloat(bits | codes >> sign_bit << 31);
}

uvec4 to_float8(vec4 x, uint fraction_bits, uint bias, uint highest) {
  const uvec4 size = floatBitsToUint(x) & 0x7fffffffu;
  const uvec4 subnormal = uvec4(abs(x) * uintBitsToFloat(126 + bias + fraction_bits << 23));
  const uvec4 normal = min((size >> 23 - fraction_bits) - (127 - bias << fraction_bits), highest);
  return mix(normal, subnormal, lessThan(size, uvec4(128 - bias << 23))) | floatBitsToUint(x) >> 31 << 7;
}

vec4 from_e4m3(uvec4 codes) {
  return mix(from_minifloat(codes, 7, 3, 7), vec4(NAN), equal(codes & 127, uvec4(127)));
}

vec4 from_e5m2(uvec4 codes) {
  const vec4 special = uintBitsToFloat(codes >> 7 << 31 | 0x7f800000u | (codes & 3) << 21);
  return mix(from_minifloat(codes, 7, 2, 15), special, equal(codes & 124, uvec4(124)));
}

// The formats whose NaN is where -0 would be.
vec4 from_fnuz(uvec4 codes, uint fraction_bits, uint bias) {
  return mix(from_minifloat(codes, 7, fraction_bits, bias), vec4(NAN), equal(codes, uvec4(128)));
}

uvec4 to_fnuz(vec4 x, uint fraction_bits, uint bias) {
  return mix(mix(to_float8(x, fraction_bits, bias, 127), uvec4(0), equal(x, vec4(0))), uvec4(128), is_nan(x));
}

vec4 from_float16(uvec4 codes) {
  return vec4(unpackHalf2x16(codes.x).x, unpackHalf2x16(codes.y).x, unpackHalf2x16(codes.z).x,
              unpackHalf2x16(codes.w).x);
}

uvec2 as_f16(vec4 value) {
#if USES_FLOAT16
#ifndef ROUNDS_HALVES_TO_NEAREST
  // The conversion may truncate. Veltkamp's split first leaves only the digits that a normal float16 has.
  precise vec4 scaled = value * 8193;
  precise vec4 rounded = scaled - (scaled - value);
  value = mix(value * INFINITY, rounded, lessThan(abs(value), vec4(65520)));
#endif
  return uvec2(packFloat2x16(f16vec2(value.xy)), packFloat2x16(f16vec2(value.zw)));
#else
  // packHalf2x16 may round either way, and some drivers truncate.
  const vec4 rounded = to_float16_f32(value);
  return uvec2(packHalf2x16(rounded.xy), packHalf2x16(rounded.zw));
#endif
}

#define BITS_wide wide
#define BITS_float16 16
#define decode_float16 from_float16
#define encode_float16(value) (as_f16(vec4(value)).xxyy >> uvec4(0, 16, 0, 16))
#define BITS_bfloat16 16
#define decode_bfloat16(codes) uintBitsToFloat((codes) << 16)
#define encode_bfloat16(value) (floatBitsToUint(vec4(value)) >> 16)

#define encode_integer(value) uvec4(ivec4(value))
#define BITS_int16 16
#define decode_int16(codes) signed_from(codes, 16)
#define encode_int16 encode_integer
#define BITS_uint16 16
#define decode_uint16 ivec4
#define encode_uint16 encode_integer
#define BITS_int8 8
#define decode_int8(codes) signed_from(codes, 8)
#define encode_int8 encode_integer
#define BITS_uint8 8
#define decode_uint8 ivec4
#define encode_uint8 encode_integer
#define BITS_int4 4
#define decode_int4(codes) signed_from(codes, 4)
#define BITS_uint4 4
#define decode_uint4 ivec4
#define BITS_int2 2
#define decode_int2(codes) signed_from(codes, 2)
#define BITS_uint2 2
#define decode_uint2 ivec4

#define BITS_float8_e4m3fn 8
#define decode_float8_e4m3fn from_e4m3
#define encode_float8_e4m3fn(value) to_float8(value, 3, 7, 127)
#define BITS_float8_e5m2 8
#define decode_float8_e5m2 from_e5m2
#define encode_float8_e5m2(value) mix(to_float8(value, 2, 15, 124), uvec4(126), is_nan(value))
#define BITS_float8_e4m3fnuz 8
#define decode_float8_e4m3fnuz(codes) from_fnuz(codes, 3, 8)
#define encode_float8_e4m3fnuz(value) to_fnuz(value, 3, 8)
#define BITS_float8_e5m2fnuz 8
#define decode_float8_e5m2fnuz(codes) from_fnuz(codes, 2, 16)
#define encode_float8_e5m2fnuz(value) to_fnuz(value, 2, 16)
#define BITS_float4_e2m1fn 4
#define decode_float4_e2m1fn(codes) from_minifloat(codes, 3, 1, 1)
#define decode_wide(codes) (codes)
