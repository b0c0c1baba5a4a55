// Adds the survivors of a batch of boxes to a row of `y`. Each choice depends on those before it, so one
// work-item makes them all, after its group has brought the words of `rivals` close.

#include "common.h"

KERNEL(admit) {
  local uint earlier[32 * BATCH_WORDS][BATCH_WORDS];
  local uint is_beaten[32 * BATCH_WORDS];
  const int row = GROUP_X;
  const int boxes = min(LOAD(limits, AT(limits, row), 0, 0).s0 - p.first, p.batch);
  for (int box = LOCAL_ID; box < boxes; box += GROUP_SIZE) {
    const int at = AT(rivals, row * p.batch + box);
    uint others = 0;
    UNROLL for (int word = 0; word < BATCH_WORDS; ++word) earlier[box][word] = rivals[at + word];
    for (int word = BATCH_WORDS; word < p.words; ++word) others |= rivals[at + word];
    is_beaten[box] = others;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (LOCAL_ID == 0) {
    const int list = AT(y, row);
    int count = p.first > 0 ? y[list] : 0;
    uint admitted[BATCH_WORDS] = {0};
    for (int box = 0; box < boxes && count < p.columns - 1; ++box) {
      uint meets = is_beaten[box];
      UNROLL for (int word = 0; word < BATCH_WORDS; ++word) meets |= earlier[box][word] & admitted[word];
      if (meets != 0) continue;
      UNROLL for (int word = 0; word < BATCH_WORDS; ++word) admitted[word] |= (uint)(box >> 5 == word)
                                                                              << (box & 31);
      y[list + ++count * p.y_step] = p.first + box;
    }
    y[list] = count;
  }
  END_TOGETHER;
}
