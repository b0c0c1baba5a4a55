// Reduces each row of p.count elements to one. The lanes of a vector run along the row.

#include "common.glsl"

#include "row_reduction.glsl"

DEFINE_ROW_REDUCTION(row_total, COMBINE)

void main() {
  const int row = work_item() / ITEMS_PER_ROW;
  if (row >= p.rows) return;

  const int at = x_at(row);
  const Vector identity = IDENTITY;
  Vector total = identity;
  FOR_OWN_COLUMNS(i, p.count) {
    total = COMBINE(total, keep_lanes(x_load(at, i, p.count), p.count - i, identity));
  }
  total = row_total(total);
  if (item_in_row() == 0) finish(total, row, 0);
}
