// Softmax, or its LOGARITHM, of each row. The row is walked for the maximum, the sum and the result.

#include "common.glsl"

#include "row_reduction.glsl"

DEFINE_ROW_REDUCTION(row_max, at_least_f32)
DEFINE_ROW_REDUCTION(row_sum, add_f32)

void main() {
  const int row = work_item() / ITEMS_PER_ROW;
  if (row >= p.rows) return;
  const int at = x_at(row);
  const int end = p.columns;

  // The maximum may miss a NaN, which reaches the whole row through the sum.
  vec4 peak = vec4(p.least_peak);
  FOR_OWN_COLUMNS(i, end) peak = at_least_f32(peak, keep_lanes(x_load(at, i, end), end - i, peak));
  peak = row_max(peak);

  vec4 sum = vec4(0);
  FOR_OWN_COLUMNS(i, end) sum += keep_lanes(exp_f32(x_load(at, i, end) - peak), end - i, vec4(0));
  sum = row_sum(sum);

  // The sum is at least 1 unless the whole row is masked.
  const vec4 factor = LOGARITHM == 1 ? log_f32(sum) : 1 / at_least_f32(sum, vec4(1));
  FOR_OWN_COLUMNS(i, end) {
    const vec4 shifted = x_load(at, i, end) - peak;
    finish(LOGARITHM == 1 ? shifted - factor : exp_f32(shifted) * factor, row, i);
  }
}
