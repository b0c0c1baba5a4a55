// Running totals. A row of an area is a series of p.count rows, and each lane walks down one column of it.

#include "common.h"

#include "area.h"

KERNEL(scan) {
  const Area area = own_area(p);
  FOR_ROWS(area, series) {
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int row = series * p.count; row < (series + 1) * p.count; ++row) {
        total = COMBINE(total, LOAD(x, AT(x, row), column, p.columns));
        FINISH(total, row, column);
      }
    }
  }
}
