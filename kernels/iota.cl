// Each element's own position.

#include "common.h"
#include "patch.h"

KERNEL(iota) {
  const Patch patch = own_patch(p);
  FOR_ROWS(patch, row) { FOR_COLUMNS(patch, column) FINISH(column + lane_numbers(), row, column); }
}
