// Winograd's F(TILE x TILE, 3 x 3) along one axis of a square of SPAN x SPAN vectors, `step` apart from
// `first` on.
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
  const Vector even = d4 - 4 * d2, odd = d3 - 4 * d1;
  S(0) = 4 * d0 - 5 * d2 + d4;
  S(1) = even + odd;
  S(2) = even - odd;
  S(3) = d4 - d2 + 2 * (d3 - d1);
  S(4) = d4 - d2 - 2 * (d3 - d1);
  S(5) = 4 * d1 - 5 * d3 + d5;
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
  S(1) = difference + 2 * far_difference;
  S(2) = sum + 4 * far_sum;
  S(3) = difference + 8 * far_difference + S(5);
#endif
}
