// Reduces each row of p.count elements to one. A team shares the row, with lanes along it.

#include "common.glsl"
#include "team.glsl"

DEFINE_TEAM_FOLD(team_total, COMBINE)

void main() {
  const int row = work_item() / TEAM_SIZE;
  if (row >= p.rows) return;

  const int at = x_at(row);
  const Vector identity = IDENTITY;
  Vector total = identity;
  FOR_OWN_COLUMNS(i, p.count) {
    total = COMBINE(total, keep_lanes(x_load(at, i, p.count), p.count - i, identity));
  }
  total = team_total(total);
  if (team_member() == 0) finish(total, row, 0);
}
