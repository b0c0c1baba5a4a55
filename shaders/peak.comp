// Measures the arithmetic ceiling: CHAINS independent multiply-adds that stay in registers. Each work-item
// stores one vector, which depends on all of them.

#include "common.glsl"

void main() {
  const int row = work_item();
  if (row >= p.items) return;
  const Vector factor = Vector(p.factor);
  const Vector term = Vector(p.term);
  Vector chains[CHAINS];
  UNROLL for (int i = 0; i < CHAINS; ++i) chains[i] = Vector(ivec4(0, 1, 2, 3) * CHAINS + row + i);
  for (int step = 0; step < p.steps; ++step) {
    // Several rounds to a step, because a loop's own cost is large where work-items are a CPU's lanes.
    UNROLL for (int i = 0; i < ROUNDS * CHAINS; ++i) chains[i % CHAINS] = chains[i % CHAINS] * factor + term;
  }
  Vector sum = Vector(0);
  UNROLL for (int i = 0; i < CHAINS; ++i) sum += chains[i];
  finish(sum, row, 0);
}
