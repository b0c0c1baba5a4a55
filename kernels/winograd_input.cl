// Transforms the pixels under each tile. A row of an area is a tile, and the window covers a whole tile.
#include "common.h"

#include "area.h"
#include "window.h"
#include "winograd.h"

#define pixel_at OWN(pixel_at)

#define FOR_SPAN(i) UNROLL for (int i = 0; i < SPAN; ++i)
#define PIXEL(line, i) pixel_at(ARGUMENTS, corner, line, i, column)

INLINE Vector pixel_at(PARAMETERS, Corner corner, int line, int i, int column) {
  const int at = AT(x, 0) + corner.at + line * p.pitch_y + i * p.pitch_x;
  const bool inside = within(corner.y + line, p.in_y) & within(corner.x + i, p.in_x);
  const Vector pixel = LOAD(x, inside ? at : AT(x, 0), column, p.columns);
  return inside ? pixel : (Vector)(0);
}

KERNEL(winograd_input) {
  const Area area = own_area(p);
  FOR_ROWS(area, tile) {
    const Corner corner = corner_of(p, tile);
    FOR_COLUMNS(area, column) {
      Vector square[SPAN * SPAN];
#if TILE == 2 && GROUP_SIZE > 1
      // A line of the result needs only two lines of pixels. All 16 pixels would not fit Mali's registers.
      _Pragma("unroll 1") for (int line = 0; line < SPAN; ++line) {
        const int first = line == 3 ? 1 : line;
        const int second = line < 2 ? 2 : 2 * line - 3;
        FOR_SPAN(i) square[i] = PIXEL(first, i) + (line == 1 ? 1.0f : -1.0f) * PIXEL(second, i);
        transform_input(square, 1);
        FOR_SPAN(i) FINISH(square[i], (tile * SPAN + line) * SPAN + i, column);
      }
#else
      FOR_SPAN(line) FOR_SPAN(i) square[line * SPAN + i] = PIXEL(line, i);
      FOR_SPAN(line) transform_input(square + line * SPAN, 1);
      FOR_SPAN(i) transform_input(square + i, SPAN);
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) FINISH(square[i], tile * SPAN * SPAN + i, column);
#endif
    }
  }
}
