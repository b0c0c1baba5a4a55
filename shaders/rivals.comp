// Finds what stands in the way of each box of a batch, with one invocation for each word. The first
// BATCH_WORDS cover the earlier boxes of the batch. The others share out the boxes that are in `kept`
// already.

#include "common.glsl"

#define box_at(position) boxes_load(boxes_at(row* p.candidates + (position)), 0, 4)

bool overlap(vec4 a, vec4 b) {
  const vec2 sides = min(a.zw, b.zw) - max(a.xy, b.xy);
  if (!(sides.x > 0 && sides.y > 0)) return p.threshold < 0;
  precise float both = sides.x * sides.y;
  precise float either = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - both;
  // A correctly rounded quotient is costly, and matters only beside the threshold.
  const float excess = both - p.threshold * either;
  if (either > 0 && abs(excess) > 1e-5 * either) return excess > 0;
  return p.threshold < div_f32(vec4(both), vec4(either)).x;
}

void main() {
  int row = work_item();
  if (row >= p.items) return;
  const int word = POP_DIGIT(row, words);
  const int box = POP_DIGIT(row, batch);
  const int list = kept_at(row);
  const int count = p.first > 0 ? kept_fetch(list) : 0;
  uint found = 0;
  if (p.first + box < limits_fetch(limits_at(row)) && count < p.most) {
    const vec4 own = box_at(p.first + box);
    if (word < BATCH_WORDS) {
      for (int bit = 0; bit < min(box - 32 * word, 32); ++bit)
        found |= uint(overlap(box_at(p.first + 32 * word + bit), own)) << bit;
    } else {
      for (int i = word - BATCH_WORDS; i < count && found == 0; i += p.words - BATCH_WORDS)
        found = uint(overlap(box_at(kept_fetch(list + (1 + i) * p.kept_step)), own));
    }
  }
  y_data[y_at(row * p.batch + box) + word] = found;
}
