// The buffers of the operands, and the functions that load and store them. name_fetch(at) reads what lies at
// an offset: four elements in the vector mode, else one. Narrow forms are read from 32-bit words, which every
// device can do.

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
  UNIT_##lanes(T) name##_fetch(int at) { return name##_data[at >> lanes / 2]; }

#define DEFINE_NARROW_FETCH(name, T, slot, form, lanes, Words, shift)                                  \
  BUFFER(name, slot, readonly, Words)                                                                  \
  UNIT_##lanes(T) name##_fetch(int at) {                                                               \
    return T##v(decode_##form(codes_##lanes(name##_data[at >> shift], at, BITS_##form))).TAKE_##lanes; \
  }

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
  UNIT_##lanes(T) name##_fetch(int at) { return texelFetch(name##_texels, at >> lanes / 2).TAKE_##lanes; }
#define DEFINE_FETCH_codes(name, T, slot, form, lanes)                                   \
  layout(binding = slot + 1) uniform usamplerBuffer name##_texels;                       \
  UNIT_##lanes(T) name##_fetch(int at) {                                                 \
    return T##v(decode_##form(texelFetch(name##_texels, at >> lanes / 2))).TAKE_##lanes; \
  }

#define DEFINE_LOAD_vector(name, T, slot, form, DEFINE_FETCH) \
  DEFINE_FETCH(name, T, slot, form, 4)                        \
  T##v name##_load(int at, int column, int end) { return name##_fetch(at + column); }

#define DEFINE_LOAD_broadcast(name, T, slot, form, DEFINE_FETCH) \
  DEFINE_FETCH(name, T, slot, form, 1)                           \
  T##v name##_load(int at, int column, int end) { return T##v(name##_fetch(at)); }

#define DEFINE_LOAD_strided(name, T, slot, form, DEFINE_FETCH)                                               \
  DEFINE_FETCH(name, T, slot, form, 1)                                                                       \
  T##v name##_load(int at, int column, int end) {                                                            \
    const ivec4 lanes = at + min(column + ivec4(0, 1, 2, 3), end - 1) * p.name##_step;                       \
    return T##v(name##_fetch(lanes.x), name##_fetch(lanes.y), name##_fetch(lanes.z), name##_fetch(lanes.w)); \
  }

uvec2 words_of_16(uvec4 codes) { return codes.xz & 0xffffu | codes.yw << 16; }
uint words_of_8(uvec4 codes) {
  return codes.x & 255u | (codes.y & 255u) << 8 | (codes.z & 255u) << 16 | codes.w << 24;
}

#define DEFINE_VECTOR_STORE(name, T, slot, Element, stored) \
  BUFFER(name, slot, writeonly, Element)                    \
  void name##_store(int at, int column, int end, T##v value) { name##_data[at + column >> 2] = stored; }
#define DEFINE_STORE_vector_wide(name, T, slot, form) DEFINE_VECTOR_STORE(name, T, slot, T##v, value)
#define DEFINE_STORE_vector_16(name, T, slot, form) \
  DEFINE_VECTOR_STORE(name, T, slot, uvec2, words_of_16(encode_##form(value)))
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
#define DEFINE_texels(name, T, slot, form, mode) DEFINE_LOAD_##mode(name, T, slot, form, DEFINE_FETCH_floats)
#define DEFINE_code_texels(name, T, slot, form, mode) \
  DEFINE_LOAD_##mode(name, T, slot, form, DEFINE_FETCH_codes)
#define DEFINE_target(name, T, slot, form, mode) \
  JOIN(DEFINE_STORE_##mode##_, BITS_##form)(name, T, slot, form)
#define DEFINE_OPERAND(name, T, slot, role, form, mode, address) \
  int name##_at(int i) { return address; }                       \
  DEFINE_##role(name, T, slot, form, mode)
OPERANDS(DEFINE_OPERAND)
