// Fused elementwise chains and strided copies. The epilogue does all the work.

#include "common.h"
#include "patch.h"

KERNEL(map) {
  const Patch patch = own_patch(p);
  FOR_ROWS(patch, row) { FOR_COLUMNS(patch, column) FINISH((Vector)(0), row, column); }
}
