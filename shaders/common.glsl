// What every shader includes first. The defines and the view of operands as rows of columns are those that
// kernels/common.h describes. LANES is always 4, and any input may come through the texture unit. Binding 0
// holds the parameters.

#extension GL_EXT_control_flow_attributes : require
#if USES_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
#if USES_NARROW_STORES
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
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

#include "operands.glsl"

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
