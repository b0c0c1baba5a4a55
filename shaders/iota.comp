// Each element's own position.

#include "common.glsl"
#include "patch.glsl"

void main() {
  const Patch area = own_patch();
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) finish(column + ivec4(0, 1, 2, 3), row, column); }
}
