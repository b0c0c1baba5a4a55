// Turns the GEMM's results for each tile into its pixels. A row of an area is a tile.
#include "common.glsl"

#include "area.glsl"
#include "winograd.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, tile) {
    int image = tile;
    const int left = POP_DIGIT(image, tiles_x) * TILE;
    const int top = POP_DIGIT(image, tiles_y) * TILE;
    FOR_COLUMNS(area, column) {
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) square[i] =
          x_load(x_at(tile * SPAN * SPAN + i), column, p.columns);
      UNROLL for (int i = 0; i < SPAN; ++i) transform_output(i, SPAN);
      UNROLL for (int i = 0; i < TILE; ++i) transform_output(i * SPAN, 1);
      UNROLL for (int i = 0; i < TILE * TILE; ++i) {
        const int down = top + i / TILE, across = left + i % TILE;
        if (down < p.out_y && across < p.out_x)
          finish(square[i / TILE * SPAN + i % TILE], (image * p.out_y + down) * p.out_x + across, column);
      }
    }
  }
}
