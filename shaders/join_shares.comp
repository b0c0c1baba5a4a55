// Joins what attention.comp found for each share of the keys: sums, and in the last vector a peak and a
// total.

#include "common.glsl"

#include "area.glsl"
#include "weighted_mean.glsl"

void main() {
  const Area area = own_area();
  FOR_ROWS(area, row) {
    const int first = x_at(row);
    const int end = first + p.shares * p.share_width;
    float peak = -3.40282347e38;
    for (int at = first; at < end; at += p.share_width) peak = max(peak, x_load(at, p.share_width - 4, 0).x);
    FOR_COLUMNS(area, column) {
      vec4 sum = vec4(0);
      float total = 0;
      for (int at = first; at < end; at += p.share_width) {
        const vec4 statistics = x_load(at, p.share_width - 4, 0);
        const float decay = exp(statistics.x - peak);
        sum += x_load(at, column, 0) * decay;
        total += statistics.y * decay;
      }
      finish(weighted_mean(sum, total), row, column);
    }
  }
}
