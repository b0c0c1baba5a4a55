// Applies updates to `y` in place. Each work-item owns p.choices elements and goes through their updates in
// order, so repeated indices need no atomics and always give the same result.

#include "common.h"

KERNEL(scatter) {
  const int item = work_item();
  if (item >= p.items) return;
  for (int i = 0; i < p.count; ++i) {
    const int at = AT(y, item * p.choices + indices[AT(indices, item) + i * p.indices_step]);
    const TYPE update = updates[AT(updates, item) + i * p.updates_step];
    y[at] = REPLACES ? update : COMBINE((Vector)(y[at]), (Vector)(update)).x;
  }
}
