// What every kernel starts from. The selector defines:
//
//   LANES, GROUP_SIZE   the vector width and the work-group size
//   TYPE                the element type of the primitive's result
//   PARAM_FIELDS        the fields of Params, which reach a kernel as `p`
//   OPERANDS(X)         X(name, type, binding, role, mode, address) for each array, in binding order
//   OWN(name)           the name that a pasted function has in this variant, which may share its program
//   TAIL, TAIL_VALUE    the scalar functions that are chained between a result and its store
//
// Every operand is seen as rows of columns. AT(name, row) is where a row starts, and LOAD gives LANES columns
// of it in the operand's mode: as one `vector`, `strided` one by one, or one value `broadcast`. Lanes past a
// row's end hold arbitrary values. The output is `y`, of p.rows by p.columns, and only FINISH writes it.

#include "scalar.h"

typedef struct {
  PARAM_FIELDS
} Params;

typedef JOIN(TYPE, v) Vector;
#define load_lanes JOIN(vload, LANES)
#define store_lanes JOIN(vstore, LANES)

#define DEFINE_LOAD_vector(name, T)                                                  \
  INLINE T##v OWN(name##_load)(global const T* row, int step, int column, int end) { \
    return load_lanes(0, row + column);                                              \
  }

#define DEFINE_LOAD_broadcast(name, T) \
  INLINE T##v OWN(name##_load)(global const T* row, int step, int column, int end) { return (T##v)(row[0]); }

#define DEFINE_LOAD_strided(name, T)                                                        \
  INLINE T##v OWN(name##_load)(global const T* row, int step, int column, int end) {        \
    T lanes[LANES];                                                                         \
    UNROLL for (int i = 0; i < LANES; ++i) lanes[i] = row[min(column + i, end - 1) * step]; \
    return load_lanes(0, lanes);                                                            \
  }

#define DEFINE_STORE_vector(name, T)                                                         \
  INLINE void OWN(name##_store)(global T * row, int step, int column, int end, T##v value) { \
    store_lanes(value, 0, row + column);                                                     \
  }

#define DEFINE_STORE_strided(name, T)                                                        \
  INLINE void OWN(name##_store)(global T * row, int step, int column, int end, T##v value) { \
    if (step == 1 && column + LANES <= end) {                                                \
      store_lanes(value, 0, row + column);                                                   \
      return;                                                                                \
    }                                                                                        \
    T lanes[LANES];                                                                          \
    store_lanes(value, 0, lanes);                                                            \
    const int count = min(LANES, end - column);                                              \
    _Pragma("unroll 1") for (int i = 0; i < count; ++i) row[(column + i) * step] = lanes[i]; \
  }

#define DEFINE_source(name, T, mode) DEFINE_LOAD_##mode(name, T)
#define DEFINE_target(name, T, mode) DEFINE_STORE_##mode(name, T)
#define DEFINE_OPERAND(name, T, binding, role, mode, address)          \
  INLINE int OWN(name##_at)(const Params p, int i) { return address; } \
  DEFINE_##role(name, T, mode)
OPERANDS(DEFINE_OPERAND)

#define QUALIFIER_source const
#define QUALIFIER_target
#define AS_PARAMETER(name, T, binding, role, mode, address) global QUALIFIER_##role T *restrict name,
#define AS_ARGUMENT(name, T, binding, role, mode, address) name,
#define PARAMETERS OPERANDS(AS_PARAMETER) const Params p
#define ARGUMENTS OPERANDS(AS_ARGUMENT) p
#define KERNEL(name) kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void name(PARAMETERS)

#define AT(name, row) OWN(name##_at)(p, row)
#define LOAD(name, at, column, end) OWN(name##_load)(name + (at), p.name##_step, column, end)
#define OPERAND(name) LOAD(name, AT(name, row), column, p.columns)

// sum + a * b. With SHORT_FACTORS both fit 16 bits, for which most processors have a faster multiplication.
INLINE Vector multiply_add(Vector sum, Vector a, Vector b) {
#if SHORT_FACTORS
  return sum + short_product(a, b);
#else
  return sum + a * b;
#endif
}

INLINE void finish(PARAMETERS, Vector result, int row, int column) {
  TAIL;
  OWN(y_store)(y + AT(y, row), p.y_step, column, p.columns, TAIL_VALUE);
}
#define FINISH(result, row, column) finish(ARGUMENTS, result, row, column)

INLINE i32v lane_numbers() {
  const int numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_lanes(0, numbers);
}

// Groups spread over two axes, since one may hold as few as 65,535. Items from p.items on have no work.
INLINE int work_item() { return get_global_id(1) * get_global_size(0) + get_global_id(0); }

// Takes the fastest-changing digit off a mixed-radix number.
INLINE int pop_digit(int* number, int radix) {
  const int digit = (uint)*number % (uint)radix;
  *number = (uint)*number / (uint)radix;
  return digit;
}
