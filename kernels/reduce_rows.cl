// Reduces each row of p.count elements to one. A team shares the row, with lanes along it.

#include "common.h"
#include "team.h"

DEFINE_TEAM_FOLD(team_total, COMBINE)

KERNEL(reduce_rows) {
  TEAM_MEMORY;
  const int row = work_item() / TEAM_SIZE;
  if (row >= p.rows) return;

  const int at = AT(x, row);
  const Vector identity = IDENTITY;
  Vector total = identity;
  FOR_OWN_COLUMNS(i, p.count) {
    total = COMBINE(total, keep_lanes(LOAD(x, at, i, p.count), p.count - i, identity));
  }
  total = team_total(team_memory, total);
  if (team_member() == 0) FINISH(total, row, 0);
  if (TEAM_SIZE > 1) END_TOGETHER;
}
