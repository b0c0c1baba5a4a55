// The last step of attention: the weighted sum of the values, over the total of the weights.

#define weighted_mean OWN(weighted_mean)

INLINE f32v weighted_mean(const Params p, f32v sum, float total) {
  if (p.zeroes_nan && isnan(total)) return 0;
  return sum * (total == 0 ? p.masked_row_factor : 1 / total);
}
