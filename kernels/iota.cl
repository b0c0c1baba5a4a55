// Each element's own position.

#include "common.h"

#include "area.h"

KERNEL(iota) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) FINISH(column + lane_numbers(), row, column); }
}
