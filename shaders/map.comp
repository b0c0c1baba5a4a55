// Fused elementwise chains and strided copies. The epilogue does all the work.

#include "common.glsl"

#include "area.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) finish(Vector(0), row, column); }
}
