// A few rows by a matrix of weights. kernels/matvec.cl describes the work split.

#include "common.glsl"

#define MATRICES (PAIRED + 1)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)
#define FOR_VECTORS(m, v) FOR(m, MATRICES) FOR(v, VECTORS)
#if UNROLLS_CHUNKS
#define STEP_LOOP UNROLL
#else
#define STEP_LOOP [[dont_unroll]]
#endif

vec4 sums[MATRICES][VECTORS][ROWS];
float squares[ROWS];

// Four elements of a row, from `k` on.
vec4 load_left(int r, int k) {
  const vec4 left = a_load(a_at(min(GROUP_X * ROWS + r, p.rows - 1)), k, p.k_total);
#if NORMALIZES
  squares[r] += dot(left, left);
  return left * gains_load(gains_at(0), k, p.k_total);
#else
  return left;
#endif
}

#if PANELS == 2
#include "blocked.glsl"

// A code less its zero point. Converting an integer is slow on most GPUs, so the code stays where it is among
// the fraction bits of a float, under an exponent that makes its lowest bit count one.
vec4 centered(uvec4 words, uvec4 high_bits, int position, vec4 zero_points) {
  const bool splits = HIGH_BITS > 0 || (CONVERTS_BYTES == 1 && CODE_BITS == 4);
  const uint bits = splits ? 8 : CODE_BITS;
  // Bytes of the even codes, or of the odd ones.
  if (splits && position % 2 == 0) words = words & 0x0f0f0f0fu | high_bits << 4 & 0xf0f0f0f0u;
  if (splits && position % 2 == 1) words = words >> 4 & 0x0f0f0f0fu | high_bits & 0xf0f0f0f0u;
  const uint shift = (splits ? position / 2 : position) * bits;
  if (CONVERTS_BYTES == 1 && bits == 8) return vec4(words >> shift & 255u) - zero_points;
  const uvec4 field = (shift < 16 ? words : words >> 16) & (1u << bits) - 1 << shift % 16;
  if (ZERO_POINT_BITS == 32) return vec4(ivec4(field >> shift % 16)) - zero_points;
  const uint power = 150 - shift % 16 << 23;
  // A compiler that regrouped this would lose the code's digits.
  precise vec4 code = uintBitsToFloat(field | power) - (uintBitsToFloat(power) + zero_points);
  return code;
}

// One row sums centred codes, and scales the sum. Several share the cost of scaling each weight. A step is a
// word.
void add_chunk(int start, int first_k) {
  Coding codings[MATRICES][VECTORS];
  vec4 unscaled[MATRICES][VECTORS];
  float left_sum = 0;
  FOR_VECTORS(m, v) {
    codings[m][v] = coding_at(m, start + v * 4, QUOTIENT(first_k, block_size));
    unscaled[m][v] = vec4(0);
  }
  STEP_LOOP for (int step = 0; step < CHUNK; step += STEP) {
    vec4 left[STEP / 4][ROWS];
    FOR(i, STEP / 4) FOR(r, ROWS) left[i][r] = load_left(r, first_k + step + 4 * i);
    FOR(i, STEP) left_sum += left[i / 4][0][i % 4];
    FOR_VECTORS(m, v) {
      const uint row = uint(first_k + step) / CODES_PER_WORD;
      const uvec4 words = words_at(m, start + v * 4, int(row));
      const uvec4 high_bits = high_bits_at(m, start + v * 4, row);
      FOR(i, STEP) {
        const vec4 code = centered(words, high_bits, i, codings[m][v].zero_points);
        if (ROWS == 1) {
          unscaled[m][v] = fma(vec4(left[i / 4][0][i % 4]), code, unscaled[m][v]);
        } else {
          const vec4 weight = scaled(code, codings[m][v]);
          FOR(r, ROWS) sums[m][v][r] = fma(vec4(left[i / 4][r][i % 4]), weight, sums[m][v][r]);
        }
      }
    }
  }
  if (ROWS == 1) FOR_VECTORS(m, v) {
      // Scales that were loaded before a rolled loop would hold registers throughout it.
      if (UNROLLS_CHUNKS == 0)
        codings[m][v] = coding_at(m, start + v * 4, QUOTIENT(first_k + CHUNK - 1, block_size));
      sums[m][v][0] = fma(unscaled[m][v], codings[m][v].scales, sums[m][v][0]);
      if (HAS_OFFSETS == 1) sums[m][v][0] = fma(vec4(left_sum), codings[m][v].offsets, sums[m][v][0]);
    }
}
#else
vec4 weights_at(int matrix, int at) {
#if PAIRED
  if (matrix == 1) return partners_fetch(at - p.b_offset + p.partners_offset);
#endif
  return b_fetch(at);
}

void add_chunk(int start, int first_k) {
  STEP_LOOP for (int step = 0; step < CHUNK; step += STEP) {
    vec4 left[ROWS];
    FOR(r, ROWS) left[r] = load_left(r, first_k + step);
    FOR(i, 4) FOR_VECTORS(m, v) {
      const vec4 weight = weights_at(m, start + v * 4 + (first_k + step + i) * p.b_k_stride);
      FOR(r, ROWS) sums[m][v][r] = fma(vec4(left[r][i]), weight, sums[m][v][r]);
    }
  }
}
#endif

void finish_row(vec4 result, vec4 partner, float row_squares, int r, int column) {
  const float factor = NORMALIZES == 1 ? 1 / sqrt(row_squares / float(p.k_total) + p.epsilon) : 1;
  const int row = GROUP_X * ROWS + r;
  if (row < p.rows && column < p.columns)
    y_store(y_at(row), column, p.columns, apply_epilogue(result * factor, partner * factor, row, column));
}

#if TEAMS > 1
// VECTORS is 1. They are by invocation, so that only its id need stay in a register throughout the sum.
shared vec4 team_sums[MATRICES][ROWS][GROUP_SIZE];
shared float team_squares[ROWS][GROUP_SIZE];
#endif

void main() {
  const int member = int(gl_LocalInvocationID.x % ACROSS);
  const int team = TEAMS > 1 ? int(gl_LocalInvocationID.x / ACROSS) : 0;
  const int item = min(GROUP_Y * ACROSS + member, p.last_item);
  const int start = b_at(0) + (item >> p.panel_shift) * p.b_panel_skip + item * VECTORS * 4;

  FOR(r, ROWS) {
    squares[r] = 0;
    FOR_VECTORS(m, v) sums[m][v][r] = vec4(0);
  }
  for (int k = team * CHUNK; k < p.k_total; k += TEAMS * CHUNK) add_chunk(start, k);

#if TEAMS == 1
  FOR(r, ROWS) FOR(v, VECTORS) {
    finish_row(sums[0][v][r], sums[PAIRED][v][r], squares[r], r,
               ((GROUP_Y * ACROSS + member) * VECTORS + v) * 4);
  }
#else
  FOR(r, ROWS) {
    FOR(m, MATRICES) team_sums[m][r][gl_LocalInvocationID.x] = sums[m][0][r];
    if (NORMALIZES == 1) team_squares[r][gl_LocalInvocationID.x] = squares[r];
  }
  barrier();
  for (uint i = gl_LocalInvocationID.x; i < ROWS * ACROSS; i += GROUP_SIZE) {
    vec4 totals[MATRICES];
    float row_squares = 0;
    FOR(m, MATRICES) totals[m] = vec4(0);
    [[dont_unroll]] for (int first = 0; first < TEAMS; first += min(TEAMS, 4))
      FOR(other, min(TEAMS, 4)) {
        FOR(m, MATRICES) totals[m] += team_sums[m][i / ACROSS][(first + other) * ACROSS + i % ACROSS];
        if (NORMALIZES == 1) row_squares += team_squares[i / ACROSS][(first + other) * ACROSS];
      }
    finish_row(totals[0], totals[PAIRED], row_squares, int(i / ACROSS),
               (GROUP_Y * ACROSS + int(i % ACROSS)) * 4);
  }
#endif
}
