// The Rotate primitive for up to three parts: a layer's queries, keys and values. FOR_PARTS(X) gives
// X(part, input, output, turns, appends) for each, and FOR_NORMALIZED_PARTS(X) gives X(part, gains, epsilon).
//
// The heads of all the parts are numbered together. A head is walked in steps of two vectors, which are the
// two sides of some pairs or, after p.turning_steps, lie past those that turn. On a GPU an item takes one
// step.

#include "common.h"

#define Head OWN(Head)
#define load_stored OWN(load_stored)
#define load_head OWN(load_head)
#define store_head OWN(store_head)
#define turn OWN(turn)

typedef struct {
  int part, token, source_row, target_row;
  bool turns;
  float factor;  // Of its norm.
} Head;

#define LOAD_PART(i, x, y, turns, appends) \
  if (head.part == i) return LOAD(x, AT(x, head.source_row), column, p.columns);
INLINE Vector load_stored(PARAMETERS, Head head, int column) {
  FOR_PARTS(LOAD_PART)
  return 0;
}

#define APPLY_GAINS(i, gains, epsilon) \
  if (head.part == i) value = value * head.factor * LOAD(gains, AT(gains, 0), column, p.columns);
INLINE Vector load_head(PARAMETERS, Head head, int column) {
  Vector value = load_stored(ARGUMENTS, head, column);
  FOR_NORMALIZED_PARTS(APPLY_GAINS)
  return value;
}

#define STORE_PART(i, x, y, turns, appends) \
  if (head.part == i && column < end) STORE(y, AT(y, head.target_row), column, end, value);
INLINE void store_head(PARAMETERS, Head head, int column, int end, Vector value){FOR_PARTS(STORE_PART)}

// `angle` counts the pairs before these.
INLINE void turn(PARAMETERS, Head head, int angle, Vector* first, Vector* second) {
#if TURNS
  if (!head.turns) return;
  const Vector real_part = INTERLEAVED ? (Vector)((*first).even, (*second).even) : *first;
  const Vector imaginary_part = INTERLEAVED ? (Vector)((*first).odd, (*second).odd) : *second;
  const int end = p.half_turned + p.second_angles;
#define ANGLES(table, offset) LOAD(table, AT(table, head.token), angle + offset, end)
  *first = real_part * ANGLES(cosines, 0) - imaginary_part * ANGLES(sines, 0);
  *second = real_part * ANGLES(sines, p.second_angles) + imaginary_part * ANGLES(cosines, p.second_angles);
  if (!INTERLEAVED) return;
  const Vector turned_real = *first, turned_imaginary = *second;
  (*first).even = turned_real.lo;
  (*first).odd = turned_imaginary.lo;
  (*second).even = turned_real.hi;
  (*second).odd = turned_imaginary.hi;
#endif
}

#define FIND_PART(i, x, y, part_turns, appends)                                                 \
  if (number >= p.first_head##i) {                                                              \
    const int place = appends ? clamp(position, 0, p.room##i - p.tokens) + in_batch : in_batch; \
    head.part = i;                                                                              \
    head.turns = part_turns;                                                                    \
    head.source_row = head.token * p.heads##i + number - p.first_head##i;                       \
    head.target_row = (batch * p.room##i + place) * p.heads##i + number - p.first_head##i;      \
  }

#define FIND_FACTOR(i, gains, epsilon)                                                        \
  if (head.part == i) {                                                                       \
    Vector squares = 0;                                                                       \
    for (int column = 0; column < p.columns; column += LANES) {                               \
      const Vector value = load_stored(ARGUMENTS, head, column);                              \
      squares += select_f32(lane_numbers() < p.columns - column, value * value, (Vector)(0)); \
    }                                                                                         \
    head.factor = 1.0f / sqrt(sum_of_lanes(squares) / (float)p.columns + p.epsilon);          \
  }

KERNEL(rotary) {
  int rest = work_item();
  if (rest >= p.items) return;
  const int first_step = POP_DIGIT(rest, items_per_head);
  const int number = POP_DIGIT(rest, all_heads);
  Head head = {0, rest, 0, 0, false, 1};
  const int in_batch = POP_DIGIT(rest, tokens);
  const int batch = rest;
#if APPENDS
  const int position = LOAD(positions, AT(positions, batch), 0, 1).s0 + p.position_offset;
#else
  const int position = 0;
#endif
  FOR_PARTS(FIND_PART)
  FOR_NORMALIZED_PARTS(FIND_FACTOR)

  for (int step = first_step; step < p.steps; step += p.items_per_head) {
    const bool is_turning = step < p.turning_steps;
    const bool is_in_halves = is_turning && !INTERLEAVED;
    const int column = is_in_halves ? step * LANES
                       : is_turning ? 2 * step * LANES
                                    : 2 * (p.half_turned + (step - p.turning_steps) * LANES);
    const int second_column = column + (is_in_halves ? p.half_turned : LANES);
    const int end = is_turning ? 2 * p.half_turned : p.columns;
    Vector first = load_head(ARGUMENTS, head, column);
    Vector second = load_head(ARGUMENTS, head, second_column);
    if (is_turning) turn(ARGUMENTS, head, step * LANES, &first, &second);
    store_head(ARGUMENTS, head, column, is_in_halves ? p.half_turned : end, first);
    store_head(ARGUMENTS, head, second_column, end, second);
  }
}
