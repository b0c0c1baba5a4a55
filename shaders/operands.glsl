// The buffers of the operands, and the functions that load and store them. An input is read in units: of four
// elements in the vector mode, else of one. name_fetch(at) gives the unit at an offset in elements. A loop
// saves the conversion if it keeps a name_cursor, moves it by name_steps, and calls name_read, or name_factor
// for a Factor. Narrow forms are read from 32-bit words, which every device can do.

#include "forms.glsl"

#define BUFFER(name, slot, access, Element) \
  layout(binding = slot + 1, std430) restrict access buffer name##_block { Element name##_data[]; };

// For each count of lanes: what a fetch gives, and which of its codes a word of narrow ones holds.
#define UNIT_1(T) T##s
#define UNIT_4(T) T##v
#define TAKE_1 x
#define TAKE_4 xyzw
uvec4 codes_1(uint word, int at, int bits) {
  return uvec4(bitfieldExtract(word, (at & 32 / bits - 1) * bits, bits));
}
uvec4 codes_4(uint word, int at, int bits) {
  return uvec4(word >> (at & 32 / bits - 4) * bits) >> uvec4(0, 1, 2, 3) * bits & (1u << bits) - 1;
}
uvec4 codes_4(uvec2 words, int at, int bits) { return words.xxyy >> uvec4(0, 16, 0, 16) & 0xffffu; }

#define DEFINE_WIDE_FETCH(name, T, slot, form, lanes) \
  BUFFER(name, slot, readonly, UNIT_##lanes(T))       \
  UNIT_##lanes(T) name##_unit(int i) { return name##_data[i]; }

#define DEFINE_NARROW_FETCH(name, T, slot, form, lanes, Words, shift)                      \
  BUFFER(name, slot, readonly, Words)                                                      \
  UNIT_##lanes(T) name##_unit(int i) {                                                     \
    const Words words = name##_data[i >> shift - lanes / 2];                               \
    return T##v(decode_##form(codes_##lanes(words, i * lanes, BITS_##form))).TAKE_##lanes; \
  }

// With USES_FLOAT16.
#define DEFINE_FETCH_halves(name, T, slot, form, lanes) \
  BUFFER(name, slot, readonly, f16vec4)                 \
  f16vec4 name##_unit(int i) { return name##_data[i]; }

#define WORDS_OF_16_BITS_1 uint
#define WORDS_OF_16_BITS_4 uvec2
#define DEFINE_FETCH_wide DEFINE_WIDE_FETCH
#define DEFINE_FETCH_16(name, T, slot, form, lanes) \
  DEFINE_NARROW_FETCH(name, T, slot, form, lanes, WORDS_OF_16_BITS_##lanes, 1 + lanes / 4)
#define DEFINE_FETCH_8(name, T, slot, form, lanes) DEFINE_NARROW_FETCH(name, T, slot, form, lanes, uint, 2)
#define DEFINE_FETCH_4(name, T, slot, form, lanes) DEFINE_NARROW_FETCH(name, T, slot, form, lanes, uint, 3)
#define DEFINE_FETCH_2(name, T, slot, form, lanes) DEFINE_NARROW_FETCH(name, T, slot, form, lanes, uint, 4)

// The texture unit converts float32 and float16, and gives the bits of any other form.
#define DEFINE_FETCH_floats(name, T, slot, form, lanes)           \
  layout(binding = slot + 1) uniform samplerBuffer name##_texels; \
  UNIT_##lanes(T) name##_unit(int i) { return texelFetch(name##_texels, i).TAKE_##lanes; }
#define DEFINE_FETCH_half_texels(name, T, slot, form, lanes)      \
  layout(binding = slot + 1) uniform samplerBuffer name##_texels; \
  f16vec4 name##_unit(int i) { return f16vec4(texelFetch(name##_texels, i)); }
#define DEFINE_FETCH_codes(name, T, slot, form, lanes)                     \
  layout(binding = slot + 1) uniform usamplerBuffer name##_texels;         \
  UNIT_##lanes(T) name##_unit(int i) {                                     \
    return T##v(decode_##form(texelFetch(name##_texels, i))).TAKE_##lanes; \
  }

#define DEFINE_READ_vector(name, T)                                                       \
  int name##_cursor(int at, int column) { return at + column >> 2; }                      \
  T##v name##_read(int cursor, int column, int end) { return T##v(name##_unit(cursor)); } \
  Factor name##_factor(int cursor, int column, int end) { return Factor(name##_unit(cursor)); }

#define DEFINE_FACTOR(name) \
  Factor name##_factor(int cursor, int column, int end) { return Factor(name##_read(cursor, column, end)); }

#define DEFINE_READ_broadcast(name, T)                                                    \
  int name##_cursor(int at, int column) { return at; }                                    \
  T##v name##_read(int cursor, int column, int end) { return T##v(name##_unit(cursor)); } \
  DEFINE_FACTOR(name)

#define DEFINE_READ_strided(name, T)                                                                     \
  int name##_cursor(int at, int column) { return at; }                                                   \
  T##v name##_read(int cursor, int column, int end) {                                                    \
    const ivec4 lanes = cursor + min(column + ivec4(0, 1, 2, 3), end - 1) * p.name##_step;               \
    return T##v(name##_unit(lanes.x), name##_unit(lanes.y), name##_unit(lanes.z), name##_unit(lanes.w)); \
  }                                                                                                      \
  DEFINE_FACTOR(name)

#define DEFINE_LOADS(name, T, slot, form, mode, lanes, DEFINE_FETCH)                              \
  DEFINE_FETCH(name, T, slot, form, lanes)                                                        \
  DEFINE_READ_##mode(name, T) int name##_steps(int elements) { return elements >> lanes / 2; }    \
  UNIT_##lanes(T) name##_fetch(int at) { return UNIT_##lanes(T)(name##_unit(name##_steps(at))); } \
  T##v name##_load(int at, int column, int end) {                                                 \
    return name##_read(name##_cursor(at, column), column, end);                                   \
  }
#define DEFINE_LOAD_vector(name, T, slot, form, FETCH) DEFINE_LOADS(name, T, slot, form, vector, 4, FETCH)
#define DEFINE_LOAD_broadcast(name, T, slot, form, FETCH) \
  DEFINE_LOADS(name, T, slot, form, broadcast, 1, FETCH)
#define DEFINE_LOAD_strided(name, T, slot, form, FETCH) DEFINE_LOADS(name, T, slot, form, strided, 1, FETCH)

// name_octet(at) gives the bits of eight neighbours as float16. In this role they are stored so.
#define DEFINE_octets(name, T, slot, form, mode) \
  BUFFER(name, slot, readonly, uvec4)            \
  uvec4 name##_octet(int at) { return name##_data[at >> 3]; }

uvec2 words_of_16(uvec4 codes) { return codes.xz & 0xffffu | codes.yw << 16; }
#define words_of_float16(value) as_f16(vec4(value))
#define words_of_bfloat16(value) words_of_16(encode_bfloat16(value))
#define words_of_int16(value) words_of_16(encode_int16(value))
#define words_of_uint16 words_of_int16
uint words_of_8(uvec4 codes) {
  return codes.x & 255u | (codes.y & 255u) << 8 | (codes.z & 255u) << 16 | codes.w << 24;
}

#define DEFINE_VECTOR_STORE(name, T, slot, Element, stored) \
  BUFFER(name, slot, writeonly, Element)                    \
  void name##_store(int at, int column, int end, T##v value) { name##_data[at + column >> 2] = stored; }
#define DEFINE_STORE_vector_wide(name, T, slot, form) DEFINE_VECTOR_STORE(name, T, slot, T##v, value)
#define DEFINE_STORE_vector_16(name, T, slot, form) \
  DEFINE_VECTOR_STORE(name, T, slot, uvec2, words_of_##form(value))
#define DEFINE_STORE_vector_8(name, T, slot, form) \
  DEFINE_VECTOR_STORE(name, T, slot, uint, words_of_8(encode_##form(value)))

// Only with USES_NARROW_STORES may these write less than a word.
#define DEFINE_STRIDED_STORE(name, T, slot, Element, Lanes, stored)                             \
  BUFFER(name, slot, , Element)                                                                 \
  void name##_store(int at, int column, int end, T##v value) {                                  \
    const Lanes lanes = stored;                                                                 \
    UNROLL for (int i = 0; i < 4; ++i) {                                                        \
      if (column + i < end) name##_data[at + (column + i) * p.name##_step] = Element(lanes[i]); \
    }                                                                                           \
  }
#define DEFINE_STORE_strided_wide(name, T, slot, form) DEFINE_STRIDED_STORE(name, T, slot, T##s, T##v, value)
#define DEFINE_STORE_strided_16(name, T, slot, form) \
  DEFINE_STRIDED_STORE(name, T, slot, uint16_t, uvec4, encode_##form(value))
#define DEFINE_STORE_strided_8(name, T, slot, form) \
  DEFINE_STRIDED_STORE(name, T, slot, uint8_t, uvec4, encode_##form(value))

#define DEFINE_source(name, T, slot, form, mode) \
  DEFINE_LOAD_##mode(name, T, slot, form, JOIN(DEFINE_FETCH_, BITS_##form))
#define DEFINE_halves(name, T, slot, form, mode) DEFINE_LOAD_vector(name, T, slot, form, DEFINE_FETCH_halves)
#define DEFINE_half_texels(name, T, slot, form, mode) \
  DEFINE_LOAD_vector(name, T, slot, form, DEFINE_FETCH_half_texels)
#define DEFINE_texels(name, T, slot, form, mode) DEFINE_LOAD_##mode(name, T, slot, form, DEFINE_FETCH_floats)
#define DEFINE_code_texels(name, T, slot, form, mode) \
  DEFINE_LOAD_##mode(name, T, slot, form, DEFINE_FETCH_codes)
#define DEFINE_target(name, T, slot, form, mode) \
  JOIN(DEFINE_STORE_##mode##_, BITS_##form)(name, T, slot, form)
#define DEFINE_OPERAND(name, T, slot, role, form, mode, address) \
  int name##_at(int i) { return address; }                       \
  DEFINE_##role(name, T, slot, form, mode)
OPERANDS(DEFINE_OPERAND)
