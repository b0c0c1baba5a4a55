// Finds what stands in the way of each box of a batch, with one work-item for each word. The first
// BATCH_WORDS cover the earlier boxes of the batch. The others share out the boxes that are in `kept`
// already.

#include "common.h"

#define overlap OWN(overlap)
#define box_at(position) LOAD(boxes, AT(boxes, row* p.candidates + (position)), 0, 4).s0123

INLINE bool overlap(float4 a, float4 b, float threshold) {
#pragma OPENCL FP_CONTRACT OFF
  const float2 sides = fmin(a.zw, b.zw) - fmax(a.xy, b.xy);
  if (!(sides.x > 0 && sides.y > 0)) return threshold < 0;
  const float common = sides.x * sides.y;
  const float all = (a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - common;
  // A correctly rounded quotient is costly, and matters only beside the threshold.
  const float excess = common - threshold * all;
  if (all > 0 && fabs(excess) > 1e-5f * all) return excess > 0;
  return threshold < div_f32((f32v)(common), (f32v)(all)).s0;
}

KERNEL(rivals) {
  int row = work_item();
  if (row >= p.items) return;
  const int word = POP_DIGIT(row, words);
  const int box = POP_DIGIT(row, batch);
  const int list = AT(kept, row);
  const int count = p.first > 0 ? kept[list] : 0;
  uint found = 0;
  if (p.first + box < LOAD(limits, AT(limits, row), 0, 0).s0 && count < p.most) {
    const float4 own = box_at(p.first + box);
    if (word < BATCH_WORDS) {
      for (int bit = 0; bit < min(box - 32 * word, 32); ++bit)
        found |= (uint)overlap(box_at(p.first + 32 * word + bit), own, p.threshold) << bit;
    } else {
      for (int i = word - BATCH_WORDS; i < count && found == 0; i += p.words - BATCH_WORDS)
        found = overlap(box_at(kept[list + (1 + i) * p.kept_step]), own, p.threshold);
    }
  }
  y[AT(y, row * p.batch + box) + word] = found;
}
