// Reduces each row of p.count elements to one. The lanes of a vector run along the row.

#include "common.h"

#include "row_reduction.h"

#define row_total OWN(row_total)

DEFINE_ROW_REDUCTION(row_total, COMBINE)

KERNEL(reduce_rows) {
  DECLARE_PARTIALS;
  const int row = work_item() / ITEMS_PER_ROW;
  if (row >= p.rows) return;

  const int at = AT(x, row);
  const Vector identity = IDENTITY;
  Vector total = identity;
  FOR_OWN_COLUMNS(i, p.count) {
    total = COMBINE(total, keep_lanes(LOAD(x, at, i, p.count), p.count - i, identity));
  }
  total = row_total(partials, total);
  if (item_in_row() == 0) FINISH(total, row, 0);
  if (ITEMS_PER_ROW > 1) END_TOGETHER;
}
