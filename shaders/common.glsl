// What every shader includes first. The defines and the view of operands as rows of columns are those that
// kernels/common.h describes. LANES is always 4, and any float input may come as `texels`. Binding 0 holds
// the parameters.

#extension GL_EXT_control_flow_attributes : require
#if USES_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
#if defined(SUBGROUP_SUMS) && SUBGROUP_SUMS
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
#extension GL_EXT_spirv_intrinsics : require

// Without the mode SignedZeroInfNanPreserve (4461, with the capability 4466), a compiler may assume that
// there are no such values. The back end says whether the driver has it.
#ifdef KEEPS_SPECIAL_FLOATS
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 32);
#endif
#if defined(KEEPS_SPECIAL_DOUBLES) && USES_FLOAT64
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 64);
#endif

#define UNROLL [[unroll]]
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

layout(local_size_x = GROUP_SIZE) in;
layout(binding = 0, std140) uniform Params{PARAM_FIELDS} p;

#include "scalar.glsl"

#define Vector JOIN(TYPE, v)

// name_fetch(at) reads what lies at an offset: four elements in the vector mode, else one.
#define DEFINE_FETCH_plain(name, slot, Unit, shift, swizzle)                                        \
  layout(binding = slot + 1, std430) restrict readonly buffer name##_block { Unit name##_data[]; }; \
  Unit name##_fetch(int at) { return name##_data[at >> shift]; }

// Float16 values are read in pairs from 32-bit words, since 16-bit storage is optional.
#define WORDS_x uint
#define WORDS_xyzw uvec2
float unpacked(uint word, int at) { return unpackHalf2x16(word >> (at & 1) * 16).x; }
vec4 unpacked(uvec2 words, int at) { return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y)); }
#define DEFINE_FETCH_f16(name, slot, Unit, shift, swizzle)                   \
  layout(binding = slot + 1, std430) restrict readonly buffer name##_block { \
    WORDS_##swizzle name##_data[];                                           \
  };                                                                         \
  Unit name##_fetch(int at) { return unpacked(name##_data[at >> max(shift, 1)], at); }

#define DEFINE_FETCH_texels(name, slot, Unit, shift, swizzle)     \
  layout(binding = slot + 1) uniform samplerBuffer name##_texels; \
  Unit name##_fetch(int at) { return texelFetch(name##_texels, at >> shift).swizzle; }

#define DEFINE_LOAD_vector(name, T, slot, DEFINE_FETCH) \
  DEFINE_FETCH(name, slot, T##v, 2, xyzw)               \
  T##v name##_load(int at, int column, int end) { return name##_fetch(at + column); }

#define DEFINE_LOAD_broadcast(name, T, slot, DEFINE_FETCH) \
  DEFINE_FETCH(name, slot, T##s, 0, x)                     \
  T##v name##_load(int at, int column, int end) { return T##v(name##_fetch(at)); }

#define DEFINE_LOAD_strided(name, T, slot, DEFINE_FETCH)                                                     \
  DEFINE_FETCH(name, slot, T##s, 0, x)                                                                       \
  T##v name##_load(int at, int column, int end) {                                                            \
    const ivec4 lanes = at + min(column + ivec4(0, 1, 2, 3), end - 1) * p.name##_step;                       \
    return T##v(name##_fetch(lanes.x), name##_fetch(lanes.y), name##_fetch(lanes.z), name##_fetch(lanes.w)); \
  }

// packHalf2x16 may round either way, and some drivers truncate.
uvec2 as_f16(vec4 value) {
  const vec4 rounded = to_float16_f32(value);
  return uvec2(packHalf2x16(rounded.xy), packHalf2x16(rounded.zw));
}

#define DEFINE_STORE_f16_vector(name, T, slot)                                                        \
  layout(binding = slot + 1, std430) restrict writeonly buffer name##_block { uvec2 name##_data[]; }; \
  void name##_store(int at, int column, int end, vec4 value) {                                        \
    name##_data[(at + column) >> 2] = as_f16(value);                                                  \
  }

#define DEFINE_STORE_plain_vector(name, T, slot)                                                     \
  layout(binding = slot + 1, std430) restrict writeonly buffer name##_block { T##v name##_data[]; }; \
  void name##_store(int at, int column, int end, T##v value) { name##_data[(at + column) >> 2] = value; }

#define DEFINE_STORE_plain_strided(name, T, slot)                                          \
  layout(binding = slot + 1, std430) restrict buffer name##_block { T##s name##_data[]; }; \
  void name##_store(int at, int column, int end, T##v value) {                             \
    UNROLL for (int i = 0; i < 4; ++i) {                                                   \
      if (column + i < end) name##_data[at + (column + i) * p.name##_step] = value[i];     \
    }                                                                                      \
  }

#define DEFINE_source(name, T, slot, format, mode) DEFINE_LOAD_##mode(name, T, slot, DEFINE_FETCH_##format)
#define DEFINE_texels(name, T, slot, format, mode) DEFINE_LOAD_##mode(name, T, slot, DEFINE_FETCH_texels)
#define DEFINE_target(name, T, slot, format, mode) DEFINE_STORE_##format##_##mode(name, T, slot)
#define DEFINE_OPERAND(name, T, slot, role, format, mode, address) \
  int name##_at(int i) { return address; }                         \
  DEFINE_##role(name, T, slot, format, mode)
OPERANDS(DEFINE_OPERAND)

#define OPERAND(name) name##_load(name##_at(row), column, p.columns)

void finish(Vector result, int row, int column) {
  EPILOGUE;
  y_store(y_at(row), column, p.columns, EPILOGUE_VALUE);
}

// Groups spread over two axes, since one may hold as few as 65,535. Items from p.items on have no work.
int work_item() {
  return p.first_item + int(gl_WorkGroupID.y * gl_NumWorkGroups.x * GROUP_SIZE + gl_GlobalInvocationID.x);
}

// Takes the fastest-changing digit off a mixed-radix number.
int pop_digit(inout int number, int radix) {
  const int rest = int(uint(number) / uint(radix));
  const int digit = number - rest * radix;
  number = rest;
  return digit;
}
