// Running totals. A patch's row is a series of p.count rows, and each lane walks down one column of it.

#include "common.h"
#include "patch.h"

KERNEL(scan) {
  const Patch patch = own_patch(p);
  FOR_ROWS(patch, series) {
    FOR_COLUMNS(patch, column) {
      Vector total = 0;
      for (int row = series * p.count; row < (series + 1) * p.count; ++row) {
        total = COMBINE(total, LOAD(x, AT(x, row), column, p.columns));
        FINISH(total, row, column);
      }
    }
  }
}
