// What every shader includes first. The defines and the view of operands as rows of columns are those that
// kernels/common.h describes. LANES is always 4, and any input may come through the texture unit. Binding 0
// holds the parameters.

#extension GL_EXT_control_flow_attributes : require
#if USES_INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif
#if USES_FLOAT16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#if USES_NARROW_STORES
#extension GL_EXT_shader_8bit_storage : require
#endif
#if USES_NARROW_STORES || USES_FLOAT16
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
#if defined(KEEPS_SPECIAL_HALVES) && USES_FLOAT16
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4466], 4461, 16);
#endif
// Nor need it round to nearest without RoundingModeRTE (4462, with the capability 4467). But with it,
// Adreno's texture unit may not deliver float16 itself, so a shader that reads it rounds its few results by
// hand.
#if USES_HALF_TEXELS
#undef ROUNDS_HALVES_TO_NEAREST
#endif
#if defined(ROUNDS_HALVES_TO_NEAREST) && USES_FLOAT16
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 16);
#endif

#define UNROLL [[unroll]]
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

layout(local_size_x = GROUP_SIZE) in;
layout(binding = 0, std140) uniform Params{PARAM_FIELDS} p;

#include "scalar.glsl"

#define Vector JOIN(TYPE, v)

// The type that a product multiplies in.
#if F16_MATH
#define Factor f16vec4
#else
#define Factor Vector
#endif

// Asked to keep special values, Mesa's compiler for Adreno fuses only what is written as one operation.
#define multiply_add(sum, a, b) JOIN(multiply_add_, TYPE)(sum, a, b)
#define multiply_add_f32(sum, a, b) fma(a, b, sum)
#define multiply_add_f64(sum, a, b) (sum + a * b)
#define multiply_add_i32 multiply_add_f64
#define multiply_add_u32 multiply_add_f64
#define multiply_add_i64 multiply_add_f64
#define multiply_add_u64 multiply_add_f64

// Divides a number that is not negative by one of the selector's divisors.
int quotient(int number, int magic, int shift) {
  if (FLOAT_QUOTIENTS == 1) return int((float(number) + 0.5) * intBitsToFloat(magic));
  uint high, low;
  umulExtended(uint(number) << 1, uint(magic), high, low);
  return int(high >> shift);
}
#define QUOTIENT(number, divisor) quotient(number, p.divisor##_magic, p.divisor##_shift)

#include "operands.glsl"

#define OPERAND(name) name##_load(name##_at(row), column, p.columns)

EPILOGUE_TYPE apply_epilogue(Vector result, Vector partner, int row, int column) {
  EPILOGUE;
  return EPILOGUE_VALUE;
}

EPILOGUE_TYPE apply_epilogue(Vector result, int row, int column) {
  return apply_epilogue(result, result, row, column);
}

void finish(Vector result, int row, int column) {
  y_store(y_at(row), column, p.columns, apply_epilogue(result, row, column));
}

// A launch may cover only a part of the kernel's grid.
#define GROUP_X (p.first_x + int(gl_WorkGroupID.x))
#define GROUP_Y (p.first_y + int(gl_WorkGroupID.y))
#define GROUP_Z (p.first_z + int(gl_WorkGroupID.z))
#define LOCAL_ID int(gl_LocalInvocationID.x)

// In a grid of one axis. Items from p.items on have no work.
int work_item() { return GROUP_X * GROUP_SIZE + LOCAL_ID; }

// Takes the fastest-changing digit off a mixed-radix number.
int pop_digit(inout int number, int radix, int rest) {
  const int digit = number - rest * radix;
  number = rest;
  return digit;
}
#define POP_DIGIT(number, divisor) pop_digit(number, p.divisor, QUOTIENT(number, divisor))
