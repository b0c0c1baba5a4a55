// Reduces an axis that is not the innermost. Each lane has an output column to itself.

#include "common.h"

#include "area.h"

KERNEL(reduce_columns) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) {
    const int at = AT(x, row);
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int i = 0; i < p.count; ++i) {
        total = COMBINE(total, LOAD(x, at + i * p.x_count_stride, column, p.columns));
      }
      FINISH(total, row, column);
    }
  }
}
