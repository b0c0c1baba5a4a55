// Adds the survivors of a batch of boxes to a row of `y`. Each choice depends on those before it, so one
// invocation makes them all, after its group has brought the words of `rivals` close.

#include "common.glsl"

shared uint earlier[32 * BATCH_WORDS][BATCH_WORDS];
shared uint is_beaten[32 * BATCH_WORDS];

void main() {
  const int row = GROUP_X;
  const int boxes = min(limits_fetch(limits_at(row)) - p.first, p.batch);
  for (int box = LOCAL_ID; box < boxes; box += GROUP_SIZE) {
    const int at = rivals_at(row * p.batch + box);
    uint others = 0;
    UNROLL for (int word = 0; word < BATCH_WORDS; ++word) earlier[box][word] = rivals_fetch(at + word);
    for (int word = BATCH_WORDS; word < p.words; ++word) others |= rivals_fetch(at + word);
    is_beaten[box] = others;
  }
  barrier();
  if (LOCAL_ID != 0) return;
  const int list = y_at(row);
  int count = p.first > 0 ? y_data[list] : 0;
  uint admitted[BATCH_WORDS];
  UNROLL for (int word = 0; word < BATCH_WORDS; ++word) admitted[word] = 0;
  for (int box = 0; box < boxes && count < p.columns - 1; ++box) {
    uint meets = is_beaten[box];
    UNROLL for (int word = 0; word < BATCH_WORDS; ++word) meets |= earlier[box][word] & admitted[word];
    if (meets != 0) continue;
    UNROLL for (int word = 0; word < BATCH_WORDS; ++word) admitted[word] |= uint(box >> 5 == word)
                                                                            << (box & 31);
    y_data[list + ++count * p.y_step] = p.first + box;
  }
  y_data[list] = count;
}
