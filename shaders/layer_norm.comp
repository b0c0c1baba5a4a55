// Scales each row to a mean square of one, after taking away its mean if CENTERED. The row is walked once for
// each moment, because the one-pass formula cancels badly, and once for the result.

#include "common.glsl"

#include "row_reduction.glsl"

DEFINE_ROW_REDUCTION(row_sum, add_f32)

void main() {
  const int row = work_item() / ITEMS_PER_ROW;
  if (row >= p.rows) return;
  const int at = x_at(row);
  const int end = p.columns;

  vec4 mean = vec4(0);
  if (CENTERED == 1) {
    FOR_OWN_COLUMNS(i, end) mean += keep_lanes(x_load(at, i, end), end - i, vec4(0));
    mean = row_sum(mean) / float(end);
  }

  vec4 squares = vec4(0);
  FOR_OWN_COLUMNS(i, end) {
    const vec4 deviation = keep_lanes(x_load(at, i, end) - mean, end - i, vec4(0));
    squares += deviation * deviation;
  }
  const vec4 scale = 1 / sqrt(row_sum(squares) / float(end) + p.epsilon);

  FOR_OWN_COLUMNS(i, end) finish((x_load(at, i, end) - mean) * scale, row, i);
}
