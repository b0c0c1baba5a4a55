// Winograd's F(TILE x TILE, 3 x 3) along one axis of a square of SPAN x SPAN vectors, `step` apart from
// `first` on.
// The constants for a TILE of 4 come from the points 0, 3/4, -3/4, 3/2 and -3/2.
#define SPAN (TILE + 2)
#define S(i) square[first + (i) * step]

Vector square[SPAN * SPAN];

void transform_input(int first, int step) {
  const Vector d0 = S(0), d1 = S(1), d2 = S(2), d3 = S(3);
#if TILE == 2
  S(0) = d0 - d2;
  S(1) = d1 + d2;
  S(2) = d2 - d1;
  S(3) = d1 - d3;
#else
  const Vector d4 = S(4), d5 = S(5);
  const Vector even = d4 - 2.25 * d2, odd = d3 - 2.25 * d1;
  const Vector far_even = d4 - 0.5625 * d2, far_odd = d3 - 0.5625 * d1;
  S(0) = 1.265625 * d0 - 2.8125 * d2 + d4;
  S(1) = even + 0.75 * odd;
  S(2) = even - 0.75 * odd;
  S(3) = far_even + 1.5 * far_odd;
  S(4) = far_even - 1.5 * far_odd;
  S(5) = 1.265625 * d1 - 2.8125 * d3 + d5;
#endif
}

// Leaves its results in the first TILE places.
void transform_output(int first, int step) {
  const Vector sum = S(1) + S(2), difference = S(1) - S(2);
#if TILE == 2
  S(0) += sum;
  S(1) = difference - S(3);
#else
  const Vector far_sum = S(3) + S(4), far_difference = S(3) - S(4);
  S(0) += sum + far_sum;
  S(1) = 0.75 * difference + 1.5 * far_difference;
  S(2) = 0.5625 * sum + 2.25 * far_sum;
  S(3) = 0.421875 * difference + 3.375 * far_difference + S(5);
#endif
}
