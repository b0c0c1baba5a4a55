// Reduces an axis that is not the innermost. Each lane has an output column to itself. With several TEAMS,
// each takes every TEAMS-th element, and an area is one vector.

#include "common.h"

#include "area.h"

#define total_of OWN(total_of)

#define MEMBERS (GROUP_SIZE / TEAMS)

INLINE Vector total_of(PARAMETERS, int row, int column, int first) {
  const int at = AT(x, row);
  Vector total = IDENTITY;
  for (int i = first; i < p.count; i += TEAMS)
    total = COMBINE(total, LOAD(x, at + i * p.x_count_stride, column, p.columns));
  return total;
}

#if TEAMS == 1
KERNEL(reduce_columns) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) { FOR_COLUMNS(area, column) FINISH(total_of(ARGUMENTS, row, column, 0), row, column); }
}
#else
KERNEL(reduce_columns) {
  local Vector totals[GROUP_SIZE];
  const Area area = area_of(p, GROUP_X * MEMBERS + LOCAL_ID % MEMBERS);
  const bool has_work = area.row < area.row_end;
  if (has_work) totals[LOCAL_ID] = total_of(ARGUMENTS, area.row, area.column, LOCAL_ID / MEMBERS);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (has_work && LOCAL_ID < MEMBERS) {
    Vector total = totals[LOCAL_ID];
    UNROLL for (int team = 1; team < TEAMS; ++team) total = COMBINE(total, totals[team * MEMBERS + LOCAL_ID]);
    FINISH(total, area.row, area.column);
  }
  END_TOGETHER;
}
#endif
