// A few rows by a matrix of weights, where reading the weights is the whole cost. `b` comes as the panels of
// tile.h, so a prompt and its next tokens share one copy.
//
// A work-item keeps ROWS x VECTORS sums of neighbouring columns. A group is TEAMS of ACROSS such items. The
// teams take turns along K, a CHUNK at a time, and add up their sums at the end. A chunk lies within one
// block of weights, and is walked in STEPs of whole words and whole vectors.
//
// If PAIRED, the rows also meet the `partners`. If it NORMALIZES, they are multiplied by the `gains`, and
// the sums are divided by each row's root mean square, which is gathered on the way.

#include "common.h"

#if PANELS == 2
#include "blocked.h"
#endif

#define Totals OWN(Totals)
#define fetch_ahead OWN(fetch_ahead)
#define load_left OWN(load_left)
#define centered OWN(centered)
#define add_chunk OWN(add_chunk)
#define finish_row OWN(finish_row)

#define MATRICES (PAIRED + 1)
#define EACH(i, count) UNROLL for (int i = 0; i < count; ++i)
#define EACH_VECTOR(m, v) EACH(m, MATRICES) EACH(v, VECTORS)

#undef STEP_LOOP
#if UNROLLS_CHUNKS
#define STEP_LOOP UNROLL
#else
#define STEP_LOOP _Pragma("unroll 1")
#endif

// A CPU does not look far enough ahead by itself.
INLINE void fetch_ahead(PARAMETERS, int matrix, int at) {
#if GROUP_SIZE == 1 && (defined(__x86_64__) || defined(__aarch64__))
  size_t address = (size_t)(b + at);
#if PAIRED
  if (matrix == 1) address = (size_t)(partners + (at - p.b_offset + p.partners_offset));
#endif
  __builtin_prefetch((const void*)(address + 4096));
#endif
}

typedef struct {
  Vector sums[MATRICES][VECTORS][ROWS];
  Vector squares[ROWS];
} Totals;

// LANES elements of a row, from `k` on.
INLINE Vector load_left(PARAMETERS, Totals* totals, int r, int k) {
  const Vector left = LOAD(a, AT(a, min(GROUP_X * ROWS + r, p.rows - 1)), k, p.k_total);
#if NORMALIZES
  totals->squares[r] += left * left;
  return left * LOAD(gains, AT(gains, 0), k, p.k_total);
#else
  return left;
#endif
}

#if PANELS == 2
// A code less its zero point. Converting an integer is slow on most GPUs, so the code stays where it is among
// the fraction bits of a float, under an exponent that makes its lowest bit count one.
INLINE Vector centered(u32v words, u32v high_bits, int position, Vector zero_points) {
  const bool splits = HIGH_BITS > 0 || (CONVERTS_BYTES == 1 && CODE_BITS == 4);
  const uint bits = splits ? 8 : CODE_BITS;
  // Bytes of the even codes, or of the odd ones.
  if (splits && position % 2 == 0) words = words & 0x0f0f0f0fu | high_bits << 4 & 0xf0f0f0f0u;
  if (splits && position % 2 == 1) words = words >> 4 & 0x0f0f0f0fu | high_bits & 0xf0f0f0f0u;
  const uint shift = (splits ? position / 2 : position) * bits;
  if (CONVERTS_BYTES && bits == 8) return cast_f32(cast_i32(words >> shift & 255u)) - zero_points;
  const u32v field = (shift < 16 ? words : words >> 16) & ((1u << bits) - 1) << shift % 16;
  if (ZERO_POINT_BITS == 32) return cast_f32(cast_i32(field >> shift % 16)) - zero_points;
  const uint power = (150 - shift % 16) << 23;
  return float_of(field | power) - (as_float(power) + zero_points);
}

// One row sums centred codes, and scales the sum. Several share the cost of scaling each weight.
INLINE void add_chunk(PARAMETERS, Totals* totals, int b_at, int first_k) {
  Coding codings[MATRICES][VECTORS];
  Vector unscaled[MATRICES][VECTORS];
  Vector left_sum = 0;
  EACH_VECTOR(m, v) {
    codings[m][v] = coding_at(ARGUMENTS, m, b_at + v * LANES, QUOTIENT(first_k, block_size));
    unscaled[m][v] = 0;
  }
  STEP_LOOP for (int step = 0; step < CHUNK; step += STEP) {
    u32v words[MATRICES][VECTORS], high_bits[MATRICES][VECTORS];
    float left[ROWS][LANES];
    EACH(i, STEP) {
      const uint k = first_k + step + i;
      if (i % LANES == 0) EACH(r, ROWS) {
          const Vector loaded = load_left(ARGUMENTS, totals, r, k);
          store_lanes(loaded, 0, left[r]);
          left_sum += loaded;
        }
      EACH_VECTOR(m, v) {
        if (i % CODES_PER_WORD == 0) {
          fetch_ahead(ARGUMENTS, m, b_at + v * LANES + k / CODES_PER_WORD * p.b_k_stride);
          words[m][v] = words_at(ARGUMENTS, m, b_at + v * LANES, k / CODES_PER_WORD);
          high_bits[m][v] = high_bits_at(ARGUMENTS, m, b_at + v * LANES, k / CODES_PER_WORD);
        }
        const Vector code =
            centered(words[m][v], high_bits[m][v], i % CODES_PER_WORD, codings[m][v].zero_points);
        if (ROWS == 1) {
          unscaled[m][v] += left[0][i % LANES] * code;
        } else {
          const Vector weight = scaled(code, codings[m][v]);
          EACH(r, ROWS) totals->sums[m][v][r] += left[r][i % LANES] * weight;
        }
      }
    }
  }
  if (ROWS == 1) EACH_VECTOR(m, v) {
      // Scales that were loaded before a rolled loop would hold registers throughout it.
      if (!UNROLLS_CHUNKS)
        codings[m][v] = coding_at(ARGUMENTS, m, b_at + v * LANES, QUOTIENT(first_k + CHUNK - 1, block_size));
      totals->sums[m][v][0] += unscaled[m][v] * codings[m][v].scales;
      if (HAS_OFFSETS) totals->sums[m][v][0] += sum_of_lanes(left_sum) * codings[m][v].offsets;
    }
}
#else
INLINE void add_chunk(PARAMETERS, Totals* totals, int b_at, int first_k) {
  STEP_LOOP for (int step = 0; step < CHUNK; step += STEP) {
    float left[ROWS][LANES];
    EACH(r, ROWS) store_lanes(load_left(ARGUMENTS, totals, r, first_k + step), 0, left[r]);
    EACH(i, LANES) EACH_VECTOR(m, v) {
      const int at = b_at + v * LANES + (first_k + step + i) * p.b_k_stride;
      fetch_ahead(ARGUMENTS, m, at);
#if PAIRED
      const Vector weight =
          m == 0 ? LOAD(b, at, 0, 0) : LOAD(partners, at - p.b_offset + p.partners_offset, 0, 0);
#else
      const Vector weight = LOAD(b, at, 0, 0);
#endif
      EACH(r, ROWS) totals->sums[m][v][r] += left[r][i] * weight;
    }
  }
}
#endif

INLINE void finish_row(PARAMETERS, Vector result, Vector partner, float squares, int r, int column) {
  const float factor = NORMALIZES ? 1.0f / sqrt(squares / (float)p.k_total + p.epsilon) : 1.0f;
  const int row = GROUP_X * ROWS + r;
  if (row < p.rows && column < p.columns) finish(ARGUMENTS, result * factor, partner * factor, row, column);
}

KERNEL(matvec) {
  const int member = LOCAL_ID % ACROSS;
  const int team = LOCAL_ID / ACROSS;
  const int item = min(GROUP_Y * ACROSS + member, p.last_item);
  const int b_at = AT(b, 0) + (item >> p.panel_shift) * p.b_panel_skip + item * VECTORS * LANES;

  Totals totals;
  EACH(r, ROWS) {
    totals.squares[r] = 0;
    EACH_VECTOR(m, v) totals.sums[m][v][r] = 0;
  }
  for (int k = team * CHUNK; k < p.k_total; k += TEAMS * CHUNK) add_chunk(ARGUMENTS, &totals, b_at, k);

#if TEAMS == 1
  EACH(r, ROWS) EACH(v, VECTORS) {
    finish_row(ARGUMENTS, totals.sums[0][v][r], totals.sums[PAIRED][v][r], sum_of_lanes(totals.squares[r]), r,
               ((GROUP_Y * ACROSS + member) * VECTORS + v) * LANES);
  }
#else
  // VECTORS is 1.
  local Vector team_sums[MATRICES][TEAMS][ROWS * ACROSS];
  local float team_squares[TEAMS][ROWS];
  EACH(r, ROWS) {
    EACH(m, MATRICES) team_sums[m][team][r * ACROSS + member] = totals.sums[m][0][r];
    if (NORMALIZES && member == 0) team_squares[team][r] = sum_of_lanes(totals.squares[r]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = LOCAL_ID; i < ROWS * ACROSS; i += GROUP_SIZE) {
    Vector sums[MATRICES];
    float squares = 0;
    EACH(m, MATRICES) sums[m] = 0;
    _Pragma("unroll 4") for (int other = 0; other < TEAMS; ++other) {
      EACH(m, MATRICES) sums[m] += team_sums[m][other][i];
      if (NORMALIZES) squares += team_squares[other][i / ACROSS];
    }
    finish_row(ARGUMENTS, sums[0], sums[PAIRED], squares, i / ACROSS,
               (GROUP_Y * ACROSS + i % ACROSS) * LANES);
  }
  END_TOGETHER;
#endif
}
