// Attention that never stores its scores. kernels/attention.cl describes the work split.

#include "common.glsl"

#define GROUP_TEAMS (GROUP_SIZE / TEAM)
#define SLOTS (GROUP_TEAMS * (TEAM + 1))
#define WHOLE_DEPTH (DEPTH / (4 * STEPS) * 4 * STEPS)
#define FOR(i, count) UNROLL for (int i = 0; i < count; ++i)
#define ROLLED [[dont_unroll]]

#if ROWS > 2
#define PerRow vec4
#else
#define PerRow vec2
#endif

shared vec4 shares[ROWS * SLOTS];
shared PerRow statistics[SLOTS];
shared PerRow team_peaks[GROUP_TEAMS];
shared float team_totals[GROUP_TEAMS * ROWS];

vec4 first_lanes(vec4 value, int count, float other) {
  return mix(vec4(other), value, lessThan(ivec4(0, 1, 2, 3), ivec4(count)));
}

// Adds the four terms from `depth` on to each score.
void add_terms(inout vec4 scores[ROWS], ivec4 query_at, ivec4 key_at, int depth, int terms) {
  vec4 by_row[ROWS];
  FOR(r, ROWS) by_row[r] = queries_load(query_at[r], depth, DEPTH);
  FOR(i, 4) {
    const vec4 key = keys_load(key_at[i], depth, DEPTH);
    FOR(r, ROWS) FOR(d, 4) {
      if (d < terms) scores[r][i] = fma(by_row[r][d], key[d], scores[r][i]);
    }
  }
}

// Adds the values of the first `count` of the four keys whose weights are in `slot`.
void add_values(inout vec4 sums[ROWS * VECTORS], int at, int member, int slot, int count) {
  vec4 weights[ROWS];
  FOR(r, ROWS) weights[r] = shares[r * SLOTS + slot];
  FOR(i, 4) FOR(v, VECTORS) {
    const int column = min((v * TEAM + member) * 4, p.columns - 1 & ~3);
    if (i < count) {
      const vec4 value = values_load(at + i * p.value_stride, column, p.columns);
      FOR(r, ROWS) sums[r * VECTORS + v] = fma(vec4(weights[r][i]), value, sums[r * VECTORS + v]);
    }
  }
}

void main() {
  if (work_item() >= p.items) return;
  const int member = int(gl_LocalInvocationID.x % TEAM);
  const int team = int(gl_LocalInvocationID.x / TEAM);
  const int first_slot = team * (TEAM + 1);
  const int part = team >> p.row_team_bits;
  const int row_team = team - (part << p.row_team_bits);
  int batch = work_item() / GROUP_SIZE;
  const int first_row = ((POP_DIGIT(batch, blocks_down) << p.row_team_bits) + row_team) * ROWS;
  const ivec4 rows = min(first_row + ivec4(0, 1, 2, 3), p.query_count - 1);
  const ivec4 query_at = queries_at(batch) + rows * p.query_stride;
  const int keys_start = keys_at(batch);
  const int values_start = values_at(batch);
#if HAS_MASK
  const int mask_start = mask_at(batch);
#endif

  // A finite peak gives keys that are masked out a weight of zero, even before any other has been met.
  PerRow peak = PerRow(-3.40282347e38);
  PerRow total = PerRow(0);
  vec4 sums[ROWS * VECTORS];
  FOR(i, ROWS * VECTORS) sums[i] = vec4(0);
  ROLLED for (int tile = 0; tile < p.key_count; tile += p.parts * TEAM * 4) {
    const int first_key = tile + part * TEAM * 4;
    const int key = first_key + member * 4;
    vec4 scores[ROWS];
    FOR(r, ROWS) scores[r] = vec4(0);
    if (key < p.key_count) {
      const ivec4 key_at = keys_start + min(key + ivec4(0, 1, 2, 3), p.key_count - 1) * p.key_stride;
      ROLLED for (int depth = 0; depth < WHOLE_DEPTH; depth += 4 * STEPS) {
        FOR(i, STEPS) add_terms(scores, query_at, key_at, depth + 4 * i, 4);
      }
      FOR(i, (DEPTH - WHOLE_DEPTH + 3) / 4)
      add_terms(scores, query_at, key_at, WHOLE_DEPTH + 4 * i, DEPTH - WHOLE_DEPTH - 4 * i);
      FOR(r, ROWS) {
        scores[r] *= p.scale;
#if HAS_MASK
        scores[r] += mask_load(mask_start + rows[r] * p.mask_stride, key, p.key_count);
#endif
      }
    }
    // The maximum may miss a NaN, which reaches the whole row through its weight.
    PerRow new_peak = peak;
    FOR(r, ROWS) {
      scores[r] = first_lanes(scores[r], p.key_count - key, -INFINITY);
      FOR(i, 4) new_peak[r] = scores[r][i] > new_peak[r] ? scores[r][i] : new_peak[r];
    }
    statistics[first_slot + member] = new_peak;
    barrier();

    ROLLED for (int other = 0; other < TEAM; other += STEPS) {
      FOR(i, STEPS) new_peak = max(new_peak, statistics[first_slot + other + i]);
    }
    const PerRow decay = exp(peak - new_peak);
    peak = new_peak;
    FOR(r, ROWS) {
      const vec4 weights = exp_f32(scores[r] - peak[r]);
      shares[r * SLOTS + first_slot + member] = weights;
      total[r] = total[r] * decay[r] + (weights.x + weights.y + (weights.z + weights.w));
      FOR(v, VECTORS) sums[r * VECTORS + v] *= decay[r];
    }
    barrier();

    int keys_left = min(p.key_count - first_key, TEAM * 4);
    int at = values_start + first_key * p.value_stride;
    int slot = first_slot;
    ROLLED for (; keys_left >= 4 * STEPS; keys_left -= 4 * STEPS) {
      FOR(i, STEPS) {
        add_values(sums, at, member, slot++, 4);
        at += 4 * p.value_stride;
      }
    }
    ROLLED for (; keys_left > 0; keys_left -= 4, at += 4 * p.value_stride) {
      add_values(sums, at, member, slot++, keys_left);
    }
  }

  statistics[first_slot + member] = total;
  if (member == 0) team_peaks[team] = peak;
  barrier();

  PerRow highest = peak;
  for (int other = row_team; other < GROUP_TEAMS; other += 1 << p.row_team_bits)
    highest = max(highest, team_peaks[other]);
  const PerRow decay = exp(peak - highest);
  if (member == 0) {
    total = PerRow(0);
    ROLLED for (int other = 0; other < TEAM; other += STEPS) {
      FOR(i, STEPS) total += statistics[first_slot + other + i];
    }
    FOR(r, ROWS) team_totals[team * ROWS + r] = total[r] * decay[r];
  }
  FOR(v, VECTORS) {
    if (v > 0) barrier();
    FOR(r, ROWS) shares[r * SLOTS + first_slot + member] = sums[r * VECTORS + v] * decay[r];
    barrier();
    const int column = (v * TEAM + member) * 4;
    for (int r = part; r < ROWS && first_row + r < p.query_count && column < p.columns; r += p.parts) {
      vec4 sum = vec4(0);
      float divisor = 0;
      for (int other = row_team; other < GROUP_TEAMS; other += 1 << p.row_team_bits) {
        sum += shares[r * SLOTS + other * (TEAM + 1) + member];
        divisor += team_totals[other * ROWS + r];
      }
      finish(sum * (divisor == 0 ? p.masked_row_factor : 1 / divisor), batch * p.query_count + first_row + r,
             column);
    }
  }
}
