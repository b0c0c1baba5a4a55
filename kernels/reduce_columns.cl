// Reduces an axis that is not the innermost. Each lane has an output column to itself.

#include "common.h"
#include "patch.h"

KERNEL(reduce_columns) {
  const Patch patch = own_patch(p);
  FOR_ROWS(patch, row) {
    const int at = AT(x, row);
    FOR_COLUMNS(patch, column) {
      Vector total = IDENTITY;
      for (int i = 0; i < p.count; ++i) {
        total = COMBINE(total, LOAD(x, at + i * p.x_count_stride, column, p.columns));
      }
      FINISH(total, row, column);
    }
  }
}
