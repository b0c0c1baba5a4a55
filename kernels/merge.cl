// One pass of a stable merge sort, which keeps the first p.kept of each pair of runs. Each output finds by
// bisection how many elements of the two come before it, so the pass needs no shared memory.

#include "common.h"

#include "area.h"

#define position_at OWN(position_at)
#define goes_before OWN(goes_before)
#define merged_at OWN(merged_at)

INLINE int position_at(PARAMETERS, int row, int column) {
  return order[AT(order, row) + column * p.order_step];
}

INLINE bool goes_before(PARAMETERS, int row, int first, int second) {
  const KEY low =
      keys[AT(keys, row) + position_at(ARGUMENTS, row, p.descending ? second : first) * p.keys_step];
  const KEY high =
      keys[AT(keys, row) + position_at(ARGUMENTS, row, p.descending ? first : second) * p.keys_step];
  return low < high || (high != high && low == low);
}

INLINE int merged_at(PARAMETERS, int row, int column) {
  const int rank = POP_DIGIT(column, kept);
  const int start = column * 2 * p.run;
  const int middle = min(start + p.run, p.count);
  const int end = min(middle + p.run, p.count);
  int low = max(rank - (end - middle), 0);
  for (int high = min(rank, middle - start); low < high;) {
    const int split = (low + high) / 2;
    if (goes_before(ARGUMENTS, row, middle + rank - 1 - split, start + split)) {
      high = split;
    } else {
      low = split + 1;
    }
  }
  const int left = start + low;
  const int right = middle + rank - low;
  const bool from_right = left == middle || (right < end && goes_before(ARGUMENTS, row, right, left));
  return position_at(ARGUMENTS, row, from_right ? right : left);
}

KERNEL(merge) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) {
    FOR_COLUMNS(area, column) {
      int lanes[LANES];
      for (int i = 0; i < LANES; ++i) lanes[i] = merged_at(ARGUMENTS, row, min(column + i, p.columns - 1));
      FINISH(load_lanes(0, lanes), row, column);
    }
  }
}
