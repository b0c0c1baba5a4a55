// Measures the arithmetic ceiling: CHAINS independent multiply-adds that stay in registers. Each work-item
// stores one vector, which depends on all of them.

#include "common.h"

KERNEL(peak) {
  const int row = work_item();
  if (row >= p.items) return;
  Vector chains[CHAINS];
  UNROLL for (int i = 0; i < CHAINS; ++i) chains[i] = JOIN(convert_float, LANES)(lane_numbers() + row + i);
  for (int step = 0; step < p.steps; ++step) {
    UNROLL for (int i = 0; i < ROUNDS * CHAINS; ++i) chains[i % CHAINS] =
        chains[i % CHAINS] * p.factor + p.term;
  }
  Vector sum = 0;
  UNROLL for (int i = 0; i < CHAINS; ++i) sum += chains[i];
  FINISH(sum, row, 0);
}
