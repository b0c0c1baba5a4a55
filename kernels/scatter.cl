// Applies updates to `y` in place. A row of p.choices elements has p.count updates, and those that meet are
// applied in order by one work-item, so they need no atomics and always give the same result.
//
// Unless a row is SHARED, one work-item takes all its updates. Otherwise each has its own. If they are
// SORTED, `order` lists them by their indices, and one work-item takes each run of equal ones.

#include "common.h"

#undef update_number
#if SORTED
#define update_number(i) order[AT(order, row) + (i) * p.order_step]
#else
#define update_number(i) (i)
#endif
#define index_of_update(i) indices[AT(indices, row) + update_number(i) * p.indices_step]

KERNEL(scatter) {
  int item = work_item();
  if (item >= p.items) return;
  const int lane = POP_DIGIT(item, inner);
  const int first = SHARED ? POP_DIGIT(item, count) : 0;
  const int row = item * p.inner + lane;
  const int own = index_of_update(first);
  // Of updates that replace, only the last of a run matters.
  const int neighbour = REPLACES ? first + 1 : first - 1;
  if (SORTED && neighbour >= 0 && neighbour < p.count && index_of_update(neighbour) == own) return;
  const int end = SHARED && (REPLACES || !SORTED) ? first + 1 : p.count;
  for (int i = first; i < end; ++i) {
    const int index = index_of_update(i);
    if (SHARED && (index != own || index < 0)) return;
    if (index < 0) continue;
    const int at = AT(y, row * p.choices + index);
    const TYPE update = updates[AT(updates, row) + update_number(i) * p.updates_step];
    y[at] = REPLACES ? update : COMBINE((Vector)(y[at]), (Vector)(update)).x;
  }
}
