// Joins what attention.cl found for each share of the keys: sums, and in the last vector a peak and a total.

#include "common.h"

#include "area.h"
#include "weighted_mean.h"

KERNEL(join_shares) {
  const Area area = own_area(p);
  FOR_ROWS(area, row) {
    const int first = AT(x, row);
    const int end = first + p.shares * p.share_width;
    float peak = -FLT_MAX;
    for (int at = first; at < end; at += p.share_width)
      peak = fmax(peak, LOAD(x, at, p.share_width - LANES, 0).s0);
    FOR_COLUMNS(area, column) {
      f32v sum = 0;
      float total = 0;
      for (int at = first; at < end; at += p.share_width) {
        const f32v statistics = LOAD(x, at, p.share_width - LANES, 0);
        const f32v decay = exp_f32(statistics.s0 - peak);
        sum += LOAD(x, at, column, 0) * decay;
        total += statistics.s1 * decay.s0;
      }
      FINISH(weighted_mean(p, sum, total), row, column);
    }
  }
}
