// What every shader starts from. The defines and the view of operands as rows of columns are those that
// kernels/common.h describes. LANES is always 4, and an input may also come as `texels`, through the texture
// unit. Binding 0 holds the parameters.

#extension GL_EXT_control_flow_attributes : require
#if USES_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif

#define UNROLL [[unroll]]
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

layout(local_size_x = GROUP_SIZE) in;
layout(binding = 0, std140) uniform Params{PARAM_FIELDS} p;

#include "scalar.glsl"

#define Vector JOIN(TYPE, v)

// name_fetch(at) reads what lies at an offset: four elements in the vector mode, else one.
#define DEFINE_FETCH_source(name, slot, Unit, shift, swizzle)                                       \
  layout(binding = slot + 1, std430) restrict readonly buffer name##_block { Unit name##_data[]; }; \
  Unit name##_fetch(int at) { return name##_data[at >> shift]; }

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

#define DEFINE_STORE_vector(name, T, slot)                                                           \
  layout(binding = slot + 1, std430) restrict writeonly buffer name##_block { T##v name##_data[]; }; \
  void name##_store(int at, int column, int end, T##v value) { name##_data[(at + column) >> 2] = value; }

#define DEFINE_STORE_strided(name, T, slot)                                                \
  layout(binding = slot + 1, std430) restrict buffer name##_block { T##s name##_data[]; }; \
  void name##_store(int at, int column, int end, T##v value) {                             \
    UNROLL for (int i = 0; i < 4; ++i) {                                                   \
      if (column + i < end) name##_data[at + (column + i) * p.name##_step] = value[i];     \
    }                                                                                      \
  }

#define DEFINE_source(name, T, slot, mode) DEFINE_LOAD_##mode(name, T, slot, DEFINE_FETCH_source)
#define DEFINE_texels(name, T, slot, mode) DEFINE_LOAD_##mode(name, T, slot, DEFINE_FETCH_texels)
#define DEFINE_target(name, T, slot, mode) DEFINE_STORE_##mode(name, T, slot)
#define DEFINE_OPERAND(name, T, slot, role, mode, address) \
  int name##_at(int i) { return address; }                 \
  DEFINE_##role(name, T, slot, mode)
OPERANDS(DEFINE_OPERAND)

#define OPERAND(name) name##_load(name##_at(row), column, p.columns)

void finish(Vector result, int row, int column) {
  TAIL;
  y_store(y_at(row), column, p.columns, TAIL_VALUE);
}

// Groups spread over two axes, since one may hold as few as 65,535. Items from p.items on have no work.
int work_item() { return int(gl_WorkGroupID.y * gl_NumWorkGroups.x * GROUP_SIZE + gl_GlobalInvocationID.x); }

// Takes the fastest-changing digit off a mixed-radix number.
int pop_digit(inout int number, int radix) {
  const int rest = int(uint(number) / uint(radix));
  const int digit = number - rest * radix;
  number = rest;
  return digit;
}
