// Reduces an axis that is not the innermost. Each lane has an output column to itself.

#include "common.glsl"

#include "area.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) {
    const int at = x_at(row);
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int i = 0; i < p.count; ++i) {
        total = COMBINE(total, x_load(at + i * p.x_count_stride, column, p.columns));
      }
      finish(total, row, column);
    }
  }
}
