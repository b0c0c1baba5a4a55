// Winograd's F(TILE x TILE, 3 x 3) along one axis of a square of SPAN x SPAN vectors, `step` apart.
// The constants for a TILE of 4 come from the points 0, 3/4, -3/4, 3/2 and -3/2.

#define transform_input OWN(transform_input)
#define transform_output OWN(transform_output)

#define SPAN (TILE + 2)

INLINE void transform_input(Vector* d, int step) {
  const Vector d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
#if TILE == 2
  d[0] = d0 - d2;
  d[step] = d1 + d2;
  d[2 * step] = d2 - d1;
  d[3 * step] = d1 - d3;
#else
  const Vector d4 = d[4 * step], d5 = d[5 * step];
  const Vector even = d4 - 2.25f * d2, odd = d3 - 2.25f * d1;
  const Vector far_even = d4 - 0.5625f * d2, far_odd = d3 - 0.5625f * d1;
  d[0] = 1.265625f * d0 - 2.8125f * d2 + d4;
  d[step] = even + 0.75f * odd;
  d[2 * step] = even - 0.75f * odd;
  d[3 * step] = far_even + 1.5f * far_odd;
  d[4 * step] = far_even - 1.5f * far_odd;
  d[5 * step] = 1.265625f * d1 - 2.8125f * d3 + d5;
#endif
}

// Leaves its results in the first TILE places.
INLINE void transform_output(Vector* m, int step) {
  const Vector sum = m[step] + m[2 * step], difference = m[step] - m[2 * step];
#if TILE == 2
  m[0] += sum;
  m[step] = difference - m[3 * step];
#else
  const Vector far_sum = m[3 * step] + m[4 * step], far_difference = m[3 * step] - m[4 * step];
  m[0] += sum + far_sum;
  m[step] = 0.75f * difference + 1.5f * far_difference;
  m[2 * step] = 0.5625f * sum + 2.25f * far_sum;
  m[3 * step] = 0.421875f * difference + 3.375f * far_difference + m[5 * step];
#endif
}
