// Combines the rows of `x` that `indices` pick, each times its weight. With GRID, each of the first p.down
// taps goes with each of the others.

#include "common.glsl"

#include "area.glsl"

#define index_of_tap(tap) indices_fetch(own_indices + (tap) * p.indices_step)
#define weight_of_tap(tap) weights_load(own_weights + (tap) * p.weights_step, 0, 0)

void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) {
    int outer = row;
    const int pick = POP_DIGIT(outer, picks);
    const int own_indices = indices_at(pick);
    const int own_weights = weights_at(pick);
    const int source = x_at(outer);
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int i = 0; i < p.down; ++i) {
        const int line = index_of_tap(i);
        if (line < 0) continue;
        const Vector line_weight = weight_of_tap(i);
        for (int j = 0; j < (GRID == 1 ? p.across : 1); ++j) {
          const int offset = GRID == 1 ? index_of_tap(p.down + j) : 0;
          if (offset < 0) continue;
          const Vector weight = GRID == 1 ? line_weight * weight_of_tap(p.down + j) : line_weight;
          total = COMBINE(total,
                          weight * x_load(source + (line + offset) * p.x_choice_stride, column, p.columns));
        }
      }
      finish(total, row, column);
    }
  }
}
