// Reduces an axis that is not the innermost. Each lane has an output column to itself. With several TEAMS,
// each takes every TEAMS-th element, and an area is one vector.

#include "common.glsl"

#include "area.glsl"

#define MEMBERS (GROUP_SIZE / TEAMS)

Vector total_of(int row, int column, int first) {
  const int at = x_cursor(x_at(row), column);
  const int pitch = x_steps(p.x_count_stride);
  Vector total = IDENTITY;
  for (int i = first; i < p.count; i += TEAMS)
    total = COMBINE(total, x_read(at + i * pitch, column, p.columns));
  return total;
}

#if TEAMS == 1
void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) finish(total_of(row, column, 0), row, column); }
}
#else
shared Vector totals[GROUP_SIZE];

void main() {
  const Area area = area_of(GROUP_X * MEMBERS + LOCAL_ID % MEMBERS);
  const bool has_work = area.row < area.row_end;
  if (has_work) totals[LOCAL_ID] = total_of(area.row, area.column, LOCAL_ID / MEMBERS);
  barrier();
  if (!has_work || LOCAL_ID >= MEMBERS) return;
  Vector total = totals[LOCAL_ID];
  UNROLL for (int team = 1; team < TEAMS; ++team) total = COMBINE(total, totals[team * MEMBERS + LOCAL_ID]);
  finish(total, area.row, area.column);
}
#endif
