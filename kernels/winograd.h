// Winograd's F(TILE x TILE, 3 x 3) along one axis of a square of SPAN x SPAN vectors, `step` apart.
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
  const Vector even = d4 - 4.0f * d2, odd = d3 - 4.0f * d1;
  d[0] = 4.0f * d0 - 5.0f * d2 + d4;
  d[step] = even + odd;
  d[2 * step] = even - odd;
  d[3 * step] = d4 - d2 + 2.0f * (d3 - d1);
  d[4 * step] = d4 - d2 - 2.0f * (d3 - d1);
  d[5 * step] = 4.0f * d1 - 5.0f * d3 + d5;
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
  m[step] = difference + 2.0f * far_difference;
  m[2 * step] = sum + 4.0f * far_sum;
  m[3 * step] = difference + 8.0f * far_difference + m[5 * step];
#endif
}
