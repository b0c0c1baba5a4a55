// Running totals. A patch's row is a series of p.count rows, and each lane walks down one column of it.

#include "common.glsl"
#include "patch.glsl"

void main() {
  const Patch area = own_patch();
  FOR_ROWS(area, series) {
    FOR_COLUMNS(area, column) {
      Vector total = Vector(0);
      for (int row = series * p.count; row < (series + 1) * p.count; ++row) {
        total = COMBINE(total, x_load(x_at(row), column, p.columns));
        finish(total, row, column);
      }
    }
  }
}
