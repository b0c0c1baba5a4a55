// Transforms the pixels under each tile. A row of an area is a tile, and the window covers a whole tile.
#include "common.glsl"

#include "area.glsl"
#include "window.glsl"
#include "winograd.glsl"

#define FOR_SPAN(i) UNROLL for (int i = 0; i < SPAN; ++i)

Vector pixel_at(Corner corner, int line, int i, int column) {
  const int at = corner.at + line * p.pitch_y + i * p.pitch_x;
  const bool inside = all(bvec2(within(corner.y + line, p.in_y), within(corner.x + i, p.in_x)));
  return mix(Vector(0), x_load(x_at(0) + mix(0, at, inside), column, p.columns), bvec4(inside));
}

void main() {
  const Area area = own_area();
  FOR_ROWS(area, tile) {
    const Corner corner = corner_of(tile);
    FOR_COLUMNS(area, column) {
#if TILE == 2
      // A line of the result needs only two lines of pixels. All 16 pixels would not fit Mali's registers.
      [[dont_unroll]] for (int line = 0; line < SPAN; ++line) {
        const int first = line == 3 ? 1 : line;
        const int second = line < 2 ? 2 : 2 * line - 3;
        FOR_SPAN(i)
        square[i] =
            pixel_at(corner, first, i, column) + (line == 1 ? 1 : -1) * pixel_at(corner, second, i, column);
        transform_input(0, 1);
        FOR_SPAN(i) finish(square[i], (tile * SPAN + line) * SPAN + i, column);
      }
#else
      FOR_SPAN(line) FOR_SPAN(i) square[line * SPAN + i] = pixel_at(corner, line, i, column);
      FOR_SPAN(line) transform_input(line * SPAN, 1);
      FOR_SPAN(i) transform_input(i, SPAN);
      UNROLL for (int i = 0; i < SPAN * SPAN; ++i) finish(square[i], tile * SPAN * SPAN + i, column);
#endif
    }
  }
}
