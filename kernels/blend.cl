// Combines the rows of `x` that `indices` pick, each times its weight. With GRID, each of the first p.down
// taps goes with each of the others.

#include "common.h"

#include "area.h"

#define index_of_tap(tap) LOAD(indices, own_indices + (tap) * p.indices_step, 0, 0).s0
#define weight_of_tap(tap) LOAD(weights, own_weights + (tap) * p.weights_step, 0, 0)

KERNEL(blend) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) {
    int outer = row;
    const int pick = POP_DIGIT(outer, picks);
    const int own_indices = AT(indices, pick);
    const int own_weights = AT(weights, pick);
    const int source = AT(x, outer);
    FOR_COLUMNS(area, column) {
      Vector total = IDENTITY;
      for (int i = 0; i < p.down; ++i) {
        const int line = index_of_tap(i);
        if (line < 0) continue;
        const Vector line_weight = weight_of_tap(i);
        for (int j = 0; j < (GRID ? p.across : 1); ++j) {
          const int offset = GRID ? index_of_tap(p.down + j) : 0;
          if (offset < 0) continue;
          const Vector weight = GRID ? line_weight * weight_of_tap(p.down + j) : line_weight;
          total = COMBINE(total,
                          weight * LOAD(x, source + (line + offset) * p.x_choice_stride, column, p.columns));
        }
      }
      FINISH(total, row, column);
    }
  }
}
