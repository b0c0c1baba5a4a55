// Turns the GEMM's results for each tile into its pixels. A row of an area is a tile.
#include "common.h"

#include "area.h"
#include "winograd.h"

KERNEL(winograd_output) {
  const Area area = own_area(p);
  FOR_ROWS(area, tile) {
    int image = tile;
    const int left = POP_DIGIT(image, tiles_x) * TILE;
    const int top = POP_DIGIT(image, tiles_y) * TILE;
    FOR_COLUMNS(area, column) {
      Vector m[SPAN * SPAN];
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) m[i] =
          LOAD(x, AT(x, tile * SPAN * SPAN + i), column, p.columns);
      UNROLL for (int i = 0; i < SPAN; ++i) transform_output(m + i, SPAN);
      UNROLL for (int i = 0; i < TILE; ++i) transform_output(m + i * SPAN, 1);
      UNROLL for (int i = 0; i < TILE * TILE; ++i) {
        const int down = top + i / TILE, across = left + i % TILE;
        if (down < p.out_y && across < p.out_x)
          FINISH(m[i / TILE * SPAN + i % TILE], (image * p.out_y + down) * p.out_x + across, column);
      }
    }
  }
}
