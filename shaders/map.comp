// Fused elementwise chains and strided copies. The epilogue does all the work.

#include "common.glsl"
#include "patch.glsl"

void main() {
  const Patch area = own_patch();
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) finish(Vector(0), row, column); }
}
