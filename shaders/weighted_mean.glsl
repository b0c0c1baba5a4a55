// The last step of attention: the weighted sum of the values, over the total of the weights.

vec4 weighted_mean(vec4 sum, float total) {
  if (p.zeroes_nan != 0 && is_nan(vec4(total)).x) return vec4(0);
  return sum * (total == 0 ? p.masked_row_factor : 1 / total);
}
