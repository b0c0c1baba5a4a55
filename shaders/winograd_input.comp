// Transforms the pixels under each tile. A patch's row is a tile, and the window is that of a whole tile.
#include "common.glsl"
#include "patch.glsl"
#include "window.glsl"
#include "winograd.glsl"

void main() {
  const Patch area = own_patch();
  FOR_ROWS(area, tile) {
    const Corner corner = corner_of(tile);
    FOR_COLUMNS(area, column) {
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) {
        const int at = corner.at + i / SPAN * p.pitch_y + i % SPAN * p.pitch_x;
        const bool inside =
            all(bvec2(within(corner.y + i / SPAN, p.in_y), within(corner.x + i % SPAN, p.in_x)));
        square[i] = mix(Vector(0), x_load(x_at(0) + mix(0, at, inside), column, p.columns), bvec4(inside));
      }
      UNROLL for (int i = 0; i < SPAN; ++i) transform_input(i * SPAN, 1);
      UNROLL for (int i = 0; i < SPAN; ++i) transform_input(i, SPAN);
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) finish(square[i], tile * SPAN * SPAN + i, column);
    }
  }
}
