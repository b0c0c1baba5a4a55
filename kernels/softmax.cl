// Softmax, or its LOGARITHM, of each row. The row is walked for the maximum, the sum and the result.

#include "common.h"

#include "row_reduction.h"

#define row_max OWN(row_max)
#define row_sum OWN(row_sum)

DEFINE_ROW_REDUCTION(row_max, at_least_f32)
DEFINE_ROW_REDUCTION(row_sum, add_f32)

KERNEL(softmax) {
  DECLARE_PARTIALS;
  const int row = work_item() / ITEMS_PER_ROW;
  if (row >= p.rows) return;
  const int at = AT(x, row);

  // The maximum may miss a NaN, which reaches the whole row through the sum.
  f32v peak = p.least_peak;
  FOR_OWN_COLUMNS(i, p.columns)
  peak = at_least_f32(peak, keep_lanes(LOAD(x, at, i, p.columns), p.columns - i, peak));
  peak = row_max(partials, peak);

  f32v sum = 0.0f;
  FOR_OWN_COLUMNS(i, p.columns)
  sum += keep_lanes(exp_f32(LOAD(x, at, i, p.columns) - peak), p.columns - i, 0.0f);
  sum = row_sum(partials, sum);

  // The sum is at least 1 unless the whole row is masked.
  const f32v factor = LOGARITHM ? log_f32(sum) : 1.0f / at_least_f32(sum, 1.0f);
  FOR_OWN_COLUMNS(i, p.columns) {
    const f32v shifted = LOAD(x, at, i, p.columns) - peak;
    FINISH(LOGARITHM ? shifted - factor : exp_f32(shifted) * factor, row, i);
  }
  if (ITEMS_PER_ROW > 1) END_TOGETHER;
}
