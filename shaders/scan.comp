// Running totals. A row of an area is a series of p.count rows, and each lane walks down one column of it.

#include "common.glsl"

#include "area.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, series) {
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int row = series * p.count; row < (series + 1) * p.count; ++row) {
        total = COMBINE(total, x_load(x_at(row), column, p.columns));
        finish(total, row, column);
      }
    }
  }
}
