// Fused elementwise chains and strided copies. The epilogue does all the work.

#include "common.h"

#include "area.h"

KERNEL(map) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) FINISH((Vector)(0), row, column); }
}
