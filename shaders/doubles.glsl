// The scalar functions on doubles, from their series. They are accurate rather than quick.

DEFINE_TYPE(_f64, dvec4, -INFINITY, INFINITY)
#define cast_f64 dvec4
#define reinterpret_f64 uint64BitsToDouble
#define reinterpret_u64 doubleBitsToUint64
#define literal_f64(low, high) dvec4(packDouble2x32(uvec2(low, high)))

const double ln2 = 0.693147180559945309lf;
const double half_pi = 1.570796326794896619lf;

// Without AVX-512, lavapipe's own rounding of doubles misses ties and all beyond 2^24. Adding 2^52 leaves no
// digits for a fraction.
dvec4 round_f64(dvec4 x) {
  const double magic = 4503599627370496.0lf;
  precise dvec4 size = abs(x) + magic - magic;
  const dvec4 small = mix(mix(x, size, greaterThan(x, dvec4(0))), -size, lessThan(x, dvec4(0)));
  return mix(x, small, lessThan(abs(x), dvec4(magic)));
}

// (exp(r) - 1) / r, for r up to about 1 / 2.
dvec4 exp_series(dvec4 r) {
  dvec4 series = dvec4(1);
  UNROLL for (int n = 16; n > 1; --n) series = 1 + r * series * (1.0lf / n);
  return series;
}

dvec4 exp_f64(dvec4 x) {
  const dvec4 bounded = at_most_f64(at_least_f64(x, dvec4(-750)), dvec4(710));
  const dvec4 whole = round_f64(bounded / ln2);
  precise dvec4 r = bounded - whole * 0.693147180369123816490lf - whole * 1.90821492927058770002e-10lf;
  const ivec4 first = ivec4(whole) >> 1;
  precise dvec4 scaled =
      (1 + r * exp_series(r)) * ldexp(dvec4(1), first) * ldexp(dvec4(1), ivec4(whole) - first);
  return scaled;
}

dvec4 log_f64(dvec4 x) {
  ivec4 exponent;
  dvec4 digits = frexp(x, exponent);
  const bvec4 low = lessThan(digits, dvec4(0.70710678));
  digits = mix(digits, digits * 2, low);
  const dvec4 r = (digits - 1) / (digits + 1);
  dvec4 series = dvec4(0);
  UNROLL for (int n = 21; n > 0; n -= 2) series = 2.0lf / n + r * r * series;
  const dvec4 inside = mix(dvec4(exponent - ivec4(low)) * ln2 + r * series, x, isinf(x));
  return mix(mix(dvec4(NAN), dvec4(-INFINITY), equal(x, dvec4(0))), inside, greaterThan(x, dvec4(0)));
}

dvec4 positive_pow(dvec4 x, dvec4 y) { return exp_f64(y * log_f64(x)); }

DEFINE_FLOAT(_f64, dvec4)

dvec4 tanh_f64(dvec4 x) {
  const dvec4 r = -2 * abs(x);
  const dvec4 less_one = mix(exp_f64(r) - 1, r * exp_series(r), greaterThan(r, dvec4(-0.5)));
  const dvec4 size = -less_one / (less_one + 2);
  return mix(size, -size, lessThan(x, dvec4(0)));
}

// This form of the series has no cancellation.
dvec4 erf_f64(dvec4 x) {
  dvec4 series = dvec4(1);
  for (int n = 201; n > 1; n -= 2) series = 1 + series * (2 * x * x / n);
  return mix(1.128379167095512574lf * x * exp_f64(-x * x) * series, sign(x), greaterThan(abs(x), dvec4(5.9)));
}

dvec4 turned_sine(dvec4 x, int quarter_turns) {
  const dvec4 turns = round_f64(x / half_pi);
  precise dvec4 r = x - turns * 1.57079632673412561417lf - turns * 6.07710050650619224932e-11lf;
  dvec4 sine = dvec4(1);
  dvec4 cosine = dvec4(1);
  UNROLL for (int n = 18; n > 0; n -= 2) {
    sine = 1 - r * r * sine * (1.0lf / (n * (n + 1)));
    cosine = 1 - r * r * cosine * (1.0lf / (n * (n - 1)));
  }
  const ivec4 quadrant = ivec4(turns - 4 * floor(turns / 4)) + quarter_turns;
  const dvec4 size = mix(r * sine, cosine, notEqual(quadrant & 1, ivec4(0)));
  return mix(size, -size, notEqual(quadrant & 2, ivec4(0)));
}

dvec4 sin_f64(dvec4 x) { return turned_sine(x, 0); }
dvec4 cos_f64(dvec4 x) { return turned_sine(x, 1); }

// One step of Newton's method from the float32 angle.
dvec4 atan_f64(dvec4 x) {
  const dvec4 bounded = at_most_f64(at_least_f64(x, dvec4(-1e30)), dvec4(1e30));
  const dvec4 guess = dvec4(atan_f32(vec4(bounded)));
  const dvec4 sine = sin_f64(guess);
  const dvec4 cosine = cos_f64(guess);
  return guess + (bounded * cosine - sine) / (cosine + bounded * sine);
}
