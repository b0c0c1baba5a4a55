// Transforms the pixels under each tile. A patch's row is a tile, and the window is that of a whole tile.
#include "common.h"
#include "patch.h"
#include "window.h"
#include "winograd.h"

KERNEL(winograd_input) {
  const Patch patch = own_patch(p);
  FOR_ROWS(patch, tile) {
    const Corner corner = corner_of(p, tile);
    FOR_COLUMNS(patch, column) {
      Vector d[SPAN * SPAN];
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) {
        const int at = AT(x, 0) + corner.at + i / SPAN * p.pitch_y + i % SPAN * p.pitch_x;
        const bool inside = within(corner.y + i / SPAN, p.in_y) & within(corner.x + i % SPAN, p.in_x);
        const Vector pixel = LOAD(x, inside ? at : AT(x, 0), column, p.columns);
        d[i] = inside ? pixel : (Vector)(0);
      }
      UNROLL for (int i = 0; i < SPAN; ++i) transform_input(d + i * SPAN, 1);
      UNROLL for (int i = 0; i < SPAN; ++i) transform_input(d + i, SPAN);
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) FINISH(d[i], tile * SPAN * SPAN + i, column);
    }
  }
}
