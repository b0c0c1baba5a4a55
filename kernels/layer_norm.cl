// Scales each row to a mean square of one, after taking away its mean if CENTRED. A team walks the row once
// for each moment, because the one-pass formula cancels badly, and once for the result.

#include "common.h"
#include "team.h"

DEFINE_TEAM_FOLD(team_sum, add_f32)

KERNEL(layer_norm) {
  TEAM_MEMORY;
  const int row = work_item() / TEAM_SIZE;
  if (row >= p.rows) return;
  const int at = AT(x, row);

  f32v mean = 0.0f;
  if (CENTRED) {
    FOR_OWN_COLUMNS(i, p.columns) mean += keep_lanes(LOAD(x, at, i, p.columns), p.columns - i, 0.0f);
    mean = team_sum(team_memory, mean) / (float)p.columns;
  }

  f32v squares = 0.0f;
  FOR_OWN_COLUMNS(i, p.columns) {
    const f32v deviation = keep_lanes(LOAD(x, at, i, p.columns) - mean, p.columns - i, 0.0f);
    squares += deviation * deviation;
  }
  const f32v scale = 1.0f / sqrt(team_sum(team_memory, squares) / (float)p.columns + p.epsilon);

  FOR_OWN_COLUMNS(i, p.columns) FINISH((LOAD(x, at, i, p.columns) - mean) * scale, row, i);
  if (TEAM_SIZE > 1) END_TOGETHER;
}
