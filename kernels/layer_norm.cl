// Scales each row to a mean square of one, after taking away its mean if CENTERED. The row is walked once for
// each moment, because the one-pass formula cancels badly, and once for the result.

#include "common.h"

#include "row_reduction.h"

#define row_sum OWN(row_sum)

DEFINE_ROW_REDUCTION(row_sum, add_f32)

KERNEL(layer_norm) {
  DECLARE_PARTIALS;
  const int row = work_item() / ITEMS_PER_ROW;
  if (row >= p.rows) return;
  const int at = AT(x, row);

  f32v mean = 0.0f;
  if (CENTERED) {
    FOR_OWN_COLUMNS(i, p.columns) mean += keep_lanes(LOAD(x, at, i, p.columns), p.columns - i, 0.0f);
    mean = row_sum(partials, mean) / (float)p.columns;
  }

  f32v squares = 0.0f;
  FOR_OWN_COLUMNS(i, p.columns) {
    const f32v deviation = keep_lanes(LOAD(x, at, i, p.columns) - mean, p.columns - i, 0.0f);
    squares += deviation * deviation;
  }
  const f32v scale = 1.0f / sqrt(row_sum(partials, squares) / (float)p.columns + p.epsilon);

  FOR_OWN_COLUMNS(i, p.columns) FINISH((LOAD(x, at, i, p.columns) - mean) * scale, row, i);
  if (ITEMS_PER_ROW > 1) END_TOGETHER;
}
