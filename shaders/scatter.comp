// Applies updates to `y` in place. A row of p.choices elements has p.count updates, and those that meet are
// applied in order by one invocation, so they need no atomics and always give the same result.
//
// Unless a row is SHARED, one invocation takes all its updates. Otherwise each has its own. If they are
// SORTED, `order` lists them by their indices, and one invocation takes each run of equal ones.

#include "common.glsl"

#if SORTED
#define update_number(i) order_fetch(order_at(row) + (i) * p.order_step)
#else
#define update_number(i) (i)
#endif
#define index_of_update(i) indices_fetch(indices_at(row) + update_number(i) * p.indices_step)

void main() {
  int item = work_item();
  if (item >= p.items) return;
  const int lane = POP_DIGIT(item, inner);
  const int first = SHARED == 1 ? POP_DIGIT(item, count) : 0;
  const int row = item * p.inner + lane;
  const int own = index_of_update(first);
  // Of updates that replace, only the last of a run matters.
  const int neighbour = REPLACES == 1 ? first + 1 : first - 1;
  if (SORTED == 1 && neighbour >= 0 && neighbour < p.count && index_of_update(neighbour) == own) return;
  const int end = SHARED == 1 && (REPLACES == 1 || SORTED == 0) ? first + 1 : p.count;
  for (int i = first; i < end; ++i) {
    const int index = index_of_update(i);
    if (SHARED == 1 && (index != own || index < 0)) return;
    if (index < 0) continue;
    const int at = y_at(row * p.choices + index);
    const Vector update = Vector(updates_fetch(updates_at(row) + update_number(i) * p.updates_step));
    y_data[at] = REPLACES == 1 ? update.x : COMBINE(Vector(y_data[at]), update).x;
  }
}
