// Scales each row to a mean square of one, after taking away its mean if CENTRED. A team walks the row once
// for each moment, because the one-pass formula cancels badly, and once for the result.

#include "common.glsl"
#include "team.glsl"

DEFINE_TEAM_FOLD(team_sum, add_f32)

void main() {
  const int row = work_item() / TEAM_SIZE;
  if (row >= p.rows) return;
  const int at = x_at(row);
  const int end = p.columns;

  vec4 mean = vec4(0);
  if (CENTRED == 1) {
    FOR_OWN_COLUMNS(i, end) mean += keep_lanes(x_load(at, i, end), end - i, vec4(0));
    mean = team_sum(mean) / float(end);
  }

  vec4 squares = vec4(0);
  FOR_OWN_COLUMNS(i, end) {
    const vec4 deviation = keep_lanes(x_load(at, i, end) - mean, end - i, vec4(0));
    squares += deviation * deviation;
  }
  const vec4 scale = 1 / sqrt(team_sum(squares) / float(end) + p.epsilon);

  FOR_OWN_COLUMNS(i, end) finish((x_load(at, i, end) - mean) * scale, row, i);
}
