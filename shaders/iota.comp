// Each element's own position.

#include "common.glsl"

#include "area.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) finish(column + ivec4(0, 1, 2, 3), row, column); }
}
