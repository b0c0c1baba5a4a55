// What every kernel includes first. The selector defines:
//
//   LANES, GROUP_SIZE         the vector width and the work-group size
//   TYPE                      the element type of the primitive's result
//   PARAM_FIELDS              the fields of Params, which reach a kernel as `p`
//   OPERANDS(X)               X(name, type, binding, role, form, mode, address) for each array, in order
//   EPILOGUE, EPILOGUE_VALUE  the scalar functions that are chained between a result and its store
//
// A parameter that the selector declares as a divisor goes to QUOTIENT and POP_DIGIT, which only multiply.
//
// Every operand is seen as rows of columns. AT(name, row) is where a row starts, and LOAD gives LANES columns
// of it in the operand's mode: as one `vector`, the same at an `aligned` address, `strided` one by one, or
// one value `broadcast`. Lanes past a row's end hold arbitrary values. The output is `y`, of p.rows by
// p.columns, and FINISH writes it. An operand's role is `source`, `target`, `texels` of floats or
// `code_texels` of bits, or else `halves` or `half_texels` where float16 is read as such. Its form is one of
// those in forms.h, and loads and stores convert between that and its type.
//
// The variants of a plan are compiled as one program, in which every file but scalar.h and forms.h may occur
// many times. Two rules keep them apart:
//
// - A file lists each type and function that it defines as `#define name OWN(name)`. OWN appends the
//   variant's number to the name.
// - A file's macros outlive its variant, and C allows a second definition only if it is the same. So a macro
//   takes a name that neither the selector nor another file gives another meaning, and one whose text depends
//   on the variant is preceded by #undef.

#include "scalar.h"

#define Params OWN(Params)
#define Vector OWN(Vector)
#define multiply_add OWN(multiply_add)
#define finish OWN(finish)
#define lane_numbers OWN(lane_numbers)
#define Factor OWN(Factor)
#define as_factor OWN(as_factor)
#define as_vector OWN(as_vector)

typedef struct {
  PARAM_FIELDS
} Params;

typedef JOIN(TYPE, v) Vector;

// The type that a product multiplies in.
#if F16_MATH
typedef f16v Factor;
INLINE Factor as_factor(Vector value) { return cast_f16(value); }
INLINE Vector as_vector(Factor value) { return widen_f16(value); }
#else
typedef Vector Factor;
INLINE Factor as_factor(Vector value) { return value; }
INLINE Vector as_vector(Factor value) { return value; }
#endif

#define QUOTIENT(number, divisor)                                                  \
  (FLOAT_QUOTIENTS ? (int)(((float)(number) + 0.5f) * as_float(p.divisor##_magic)) \
                   : quotient(number, p.divisor##_magic, p.divisor##_shift))
#define POP_DIGIT(number, divisor) pop_digit(&number, p.divisor, QUOTIENT(number, divisor))

// `container` is that of the form. These go through FOR_FORM, which looks it up.
#define LOAD_aligned(T, container) return READ_ALIGNED_##container(T, array, at + column);
#define LOAD_vector(T, container) return READ_LANES_##container(T, array, at + column);
#define LOAD_broadcast(T, container) return (JOIN(LANE_##container(T), v))(READ_##container(array, at));
#define LOAD_strided(T, container)                                   \
  LANE_##container(T) lanes[LANES];                                  \
  UNROLL for (int i = 0; i < LANES; ++i) lanes[i] =                  \
      READ_##container(array, at + min(column + i, end - 1) * step); \
  return load_lanes(0, lanes);

#define STORE_aligned(T, container) WRITE_ALIGNED_##container(T, stored, row + column);
#define STORE_vector(T, container) WRITE_LANES_##container(stored, row + column);
#define STORE_strided(T, container)                \
  if (step == 1 && column + LANES <= end) {        \
    WRITE_LANES_##container(stored, row + column); \
    return;                                        \
  }                                                \
  LANE_##container(T) lanes[LANES];                \
  store_lanes(stored, 0, lanes);                   \
  const RARE_PATH int first = column;              \
  const int count = min(LANES, end - first);       \
  RARE_LOOP for (int i = 0; i < count; ++i) WRITE_##container(lanes[i], row + (first + i) * step);

#define CALL(macro, T, container) macro(T, container)
#define FOR_FORM(macro, T, form) CALL(macro, T, CONTAINER_##form)
#define ELEMENT_OF(T, container) ELEMENT_##container(T)
#define LANES_OF(T, container) JOIN(LANE_##container(T), v)

#define ELEMENT(name) OWN(name##_element)
#define DEFINE_source(name, T, form, mode)                                                                  \
  INLINE FOR_FORM(LANES_OF, T, form)                                                                        \
      OWN(name##_read)(global const ELEMENT(name) * array, int at, int step, int column, int end){FOR_FORM( \
          LOAD_##mode, T, form)} INLINE T##v OWN(name##_load)(global const ELEMENT(name) * array, int at,   \
                                                              int step, int column, int end) {              \
    const FOR_FORM(LANES_OF, T, form) stored = OWN(name##_read)(array, at, step, column, end);              \
    return cast_##T(decode_##form(stored));                                                                 \
  }
#define DEFINE_TEXELS(name, T, read)                                                                      \
  INLINE T##v OWN(name##_load)(read_only image1d_buffer_t image, int at, int step, int column, int end) { \
    return read(image, (at + column) >> 2);                                                               \
  }
#define DEFINE_texels(name, T, form, mode) DEFINE_TEXELS(name, T, read_imagef)
#define DEFINE_code_texels(name, T, form, mode) DEFINE_TEXELS(name, T, read_imageui)
// With USES_FLOAT16. Converting these to a Factor cancels the conversion here.
#define DEFINE_half_texels(name, T, form, mode) DEFINE_TEXELS(name, T, read_half_texel)
#define DEFINE_halves(name, T, form, mode)                                                          \
  INLINE T##v OWN(name##_load)(global const ushort* array, int at, int step, int column, int end) { \
    return widen_f16(*(global const f16v*)(array + (at + column)));                                 \
  }
#define DEFINE_target(name, T, form, mode)                                                               \
  INLINE void OWN(name##_store)(global ELEMENT(name) * row, int step, int column, int end, T##v value) { \
    const FOR_FORM(LANES_OF, T, form) stored = encode_##form(value);                                     \
    FOR_FORM(STORE_##mode, T, form)                                                                      \
  }
#define DEFINE_OPERAND(name, T, binding, role, form, mode, address)    \
  typedef FOR_FORM(ELEMENT_OF, T, form) ELEMENT(name);                 \
  INLINE int OWN(name##_at)(const Params p, int i) { return address; } \
  DEFINE_##role(name, T, form, mode)
OPERANDS(DEFINE_OPERAND)

#define PARAMETER_source(name) global const ELEMENT(name)* restrict name
#define PARAMETER_texels(name) read_only image1d_buffer_t name
#define PARAMETER_code_texels PARAMETER_texels
#define PARAMETER_half_texels PARAMETER_texels
#define PARAMETER_halves PARAMETER_source
#define PARAMETER_target(name) global ELEMENT(name)* restrict name
#define AS_PARAMETER(name, T, binding, role, form, mode, address) PARAMETER_##role(name),
#define AS_ARGUMENT(name, T, binding, role, form, mode, address) name,
#define PARAMETERS OPERANDS(AS_PARAMETER) const Params p
#define ARGUMENTS OPERANDS(AS_ARGUMENT) p
#define KERNEL(name) kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void OWN(name)(PARAMETERS)

#define AT(name, row) OWN(name##_at)(p, row)
#define LOAD(name, at, column, end) OWN(name##_load)(name, at, p.name##_step, column, end)
#define STORE(name, at, column, end, value) OWN(name##_store)(name + (at), p.name##_step, column, end, value)
#define OPERAND(name) LOAD(name, AT(name, row), column, p.columns)

// sum + a * b. With INT16_INPUTS a and b fit 16 bits, for which most processors have a faster multiplication.
INLINE Factor multiply_add(Factor sum, Factor a, Factor b) {
#if INT16_INPUTS
  return sum + mul_int16(a, b);
#else
  return sum + a * b;
#endif
}

INLINE void finish(PARAMETERS, Vector result, Vector partner, int row, int column) {
  EPILOGUE;
  STORE(y, AT(y, row), column, p.columns, EPILOGUE_VALUE);
}
#define FINISH(result, row, column) finish(ARGUMENTS, result, (Vector)(0), row, column)

INLINE i32v lane_numbers() {
  const int numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_lanes(0, numbers);
}

// A launch may cover only a part of the kernel's grid.
#define GROUP_X (p.first_x + (int)get_group_id(0))
#define GROUP_Y (p.first_y + (int)get_group_id(1))
#define GROUP_Z (p.first_z + (int)get_group_id(2))
#define LOCAL_ID (GROUP_SIZE == 1 ? 0u : (uint)get_local_id(0))

// In a grid of one axis. Items from p.items on have no work.
#define work_item() (GROUP_X * GROUP_SIZE + (int)LOCAL_ID)

// The last statement of a kernel with barriers. If its work-items part ways after the last one, PoCL 7.1 may
// crash or store wrong values.
#define END_TOGETHER barrier(CLK_LOCAL_MEM_FENCE)
