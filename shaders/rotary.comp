// The Rotate primitive for up to three parts. kernels/rotary.cl describes the work split.

#include "common.glsl"

struct Head {
  int part, token, source_row, target_row;
  bool turns;
  float factor;  // Of its norm.
};

#define LOAD_PART(i, x, y, turns, appends) \
  if (head.part == i) return x##_load(x##_at(head.source_row), column, p.columns);
vec4 load_stored(Head head, int column) {
  FOR_PARTS(LOAD_PART)
  return vec4(0);
}

#define APPLY_GAINS(i, gains, epsilon) \
  if (head.part == i) value = value * head.factor * gains##_load(gains##_at(0), column, p.columns);
vec4 load_head(Head head, int column) {
  vec4 value = load_stored(head, column);
  FOR_NORMALIZED_PARTS(APPLY_GAINS)
  return value;
}

#define STORE_PART(i, x, y, turns, appends) \
  if (head.part == i && column < p.columns) y##_store(y##_at(head.target_row), column, p.columns, value);
void store_head(Head head, int column, vec4 value) { FOR_PARTS(STORE_PART) }

// `angle` counts the pairs before these.
void turn(Head head, int angle, inout vec4 first, inout vec4 second) {
#if TURNS
  if (!head.turns) return;
  const vec4 real = INTERLEAVED == 1 ? vec4(first.xz, second.xz) : first;
  const vec4 imaginary = INTERLEAVED == 1 ? vec4(first.yw, second.yw) : second;
  const int end = p.half_turned + p.second_angles;
#define ANGLES(table, offset) table##_load(table##_at(head.token), angle + offset, end)
  const vec4 turned_real = real * ANGLES(cosines, 0) - imaginary * ANGLES(sines, 0);
  const vec4 turned_imaginary =
      real * ANGLES(sines, p.second_angles) + imaginary * ANGLES(cosines, p.second_angles);
  first = INTERLEAVED == 1 ? vec4(turned_real.xy, turned_imaginary.xy).xzyw : turned_real;
  second = INTERLEAVED == 1 ? vec4(turned_real.zw, turned_imaginary.zw).xzyw : turned_imaginary;
#endif
}

#define FIND_PART(i, x, y, part_turns, appends)                                                      \
  if (number >= p.first_head##i) {                                                                   \
    const int place = appends == 1 ? clamp(position, 0, p.room##i - p.tokens) + in_batch : in_batch; \
    head.part = i;                                                                                   \
    head.turns = part_turns == 1;                                                                    \
    head.source_row = head.token * p.heads##i + number - p.first_head##i;                            \
    head.target_row = (batch * p.room##i + place) * p.heads##i + number - p.first_head##i;           \
  }

#define FIND_FACTOR(i, gains, epsilon)                              \
  if (head.part == i) {                                             \
    float squares = 0;                                              \
    for (int column = 0; column < p.columns; column += 4) {         \
      const vec4 value = load_stored(head, column);                 \
      squares += dot(value, value);                                 \
    }                                                               \
    head.factor = 1 / sqrt(squares / float(p.columns) + p.epsilon); \
  }

void main() {
  int rest = work_item();
  if (rest >= p.items) return;
  const int step = POP_DIGIT(rest, items_per_head);
  const int number = POP_DIGIT(rest, all_heads);
  Head head = Head(0, rest, 0, 0, false, 1);
  const int in_batch = POP_DIGIT(rest, tokens);
  const int batch = rest;
#if APPENDS
  const int position = positions_fetch(positions_at(batch)) + p.position_offset;
#else
  const int position = 0;
#endif
  FOR_PARTS(FIND_PART)
  FOR_NORMALIZED_PARTS(FIND_FACTOR)

  const bool is_turning = step < p.turning_steps;
  const bool is_in_halves = is_turning && INTERLEAVED == 0;
  const int column = step * (is_in_halves ? 4 : 8);
  const int second_column = column + (is_in_halves ? p.half_turned : 4);
  vec4 first = load_head(head, column);
  vec4 second = load_head(head, second_column);
  if (is_turning) turn(head, step * 4, first, second);
  store_head(head, column, first);
  store_head(head, second_column, second);
}
