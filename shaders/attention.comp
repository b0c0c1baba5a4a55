// Attention that never stores its scores. kernels/attention.cl and attention_teams.h describe the work split.

#include "common.glsl"

#include "weighted_mean.glsl"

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

shared vec4 slots[ROWS * SLOTS];
shared PerRow statistics[SLOTS];
shared PerRow team_peaks[GROUP_TEAMS];
shared float team_totals[GROUP_TEAMS * ROWS];

struct Share {
  int batch, number, first_query;
  int count;       // Of all the keys that count.
  int begin, end;  // Those that the group walks.
};

int keys_end(Share share, int query) {
  return SKIPS_KEYS == 1 ? share.count + min(query - p.first_lag, 0) : share.count;
}

Share own_share(int block_queries) {
  Share share;
  share.batch = GROUP_X;
  share.number = HAS_SHARES == 1 ? POP_DIGIT(share.batch, shares) : 0;
  share.first_query = POP_DIGIT(share.batch, blocks_down) * block_queries;
#if LENGTHS == 1
  share.count = min(lengths_fetch(lengths_at(share.batch)) + p.length_offset, p.key_count);
#elif LENGTHS == 2
  const int after_queries = p.query_count * DEPTH;
  const vec4 lanes = queries_load(queries_at(share.batch), after_queries & ~3, after_queries + 1);
  share.count = min(int(lanes[after_queries & 3]) + p.length_offset, p.key_count);
#else
  share.count = p.key_count;
#endif
  share.begin = SKIPS_KEYS == 1 ? max(keys_end(share, share.first_query) - p.window, 0) & ~3 : 0;
  share.end = max(keys_end(share, min(share.first_query + block_queries, p.query_count) - 1), share.begin);
  if (HAS_SHARES == 1) {
    const int size = QUOTIENT(share.end - share.begin + p.shares - 1, shares) + 3 & ~3;
    share.begin = min(share.begin + share.number * size, share.end);
    share.end = min(share.begin + size, share.end);
  }
  return share;
}

#define SCORE_OPERAND(name) name##_load(name##_at(row), key, p.key_count)
vec4 scored(vec4 result, int row, int key) {
  SCORING;
  return SCORING_VALUE;
}

// The scores of four keys from `key` on, with -inf for those that the query does not see.
vec4 seen_scores(vec4 scores, Share share, int query, int key) {
  const ivec4 keys = key + ivec4(0, 1, 2, 3);
  const int end = keys_end(share, query);
  scores = mix(vec4(-INFINITY), scores, lessThan(keys, ivec4(min(end, share.end))));
  return SKIPS_KEYS == 1 ? mix(scores, vec4(-INFINITY), lessThan(keys, ivec4(end - p.window))) : scores;
}

void finish_query(Share share, int query, int column, vec4 sum, float peak, float total) {
  const int row = share.batch * p.query_count + query;
  if (HAS_SHARES == 0) {
    finish(weighted_mean(sum, total), row, column);
    return;
  }
  finish(sum, row * p.shares + share.number, column);
  if (column == 0) finish(vec4(peak, total, 0, 0), row * p.shares + share.number, p.columns - 4);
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
  FOR(r, ROWS) weights[r] = slots[r * SLOTS + slot];
  FOR(i, 4) FOR(v, VECTORS) {
    const int column = min((v * TEAM + member) * 4, VALUE_DEPTH - 1 & ~3);
    if (i < count) {
      const vec4 value = values_load(at + i * p.value_stride, column, VALUE_DEPTH);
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
  const Share share = own_share(ROWS << p.row_team_bits);
  const int batch = share.batch;
  const int first_row = share.first_query + row_team * ROWS;
  const ivec4 rows = min(first_row + ivec4(0, 1, 2, 3), p.query_count - 1);
  const ivec4 query_at = queries_at(batch) + rows * p.query_stride;
  const int keys_start = keys_at(batch);
  const int values_start = values_at(batch);

  // A finite peak gives keys that are masked out a weight of zero, even before any other has been met.
  PerRow peak = PerRow(-3.40282347e38);
  PerRow total = PerRow(0);
  vec4 sums[ROWS * VECTORS];
  FOR(i, ROWS * VECTORS) sums[i] = vec4(0);
  ROLLED for (int tile = share.begin; tile < share.end; tile += p.parts * TEAM * 4) {
    const int first_key = tile + part * TEAM * 4;
    const int key = first_key + member * 4;
    vec4 scores[ROWS];
    FOR(r, ROWS) scores[r] = vec4(0);
    if (key < share.end) {
      const ivec4 key_at = keys_start + min(key + ivec4(0, 1, 2, 3), share.end - 1) * p.key_stride;
      ROLLED for (int depth = 0; depth < WHOLE_DEPTH; depth += 4 * STEPS) {
        FOR(i, STEPS) add_terms(scores, query_at, key_at, depth + 4 * i, 4);
      }
      FOR(i, (DEPTH - WHOLE_DEPTH + 3) / 4)
      add_terms(scores, query_at, key_at, WHOLE_DEPTH + 4 * i, DEPTH - WHOLE_DEPTH - 4 * i);
      FOR(r, ROWS) scores[r] = scored(scores[r], batch * p.query_count + rows[r], key);
    }
    // The maximum may miss a NaN, which reaches the whole row through its weight.
    PerRow new_peak = peak;
    FOR(r, ROWS) {
      scores[r] = seen_scores(scores[r], share, first_row + r, key);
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
      slots[r * SLOTS + first_slot + member] = weights;
      total[r] = total[r] * decay[r] + (weights.x + weights.y + (weights.z + weights.w));
      FOR(v, VECTORS) sums[r * VECTORS + v] *= decay[r];
    }
    barrier();

    int keys_left = min(share.end - first_key, TEAM * 4);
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
    FOR(r, ROWS) slots[r * SLOTS + first_slot + member] = sums[r * VECTORS + v] * decay[r];
    barrier();
    const int column = (v * TEAM + member) * 4;
    for (int r = part; r < ROWS && first_row + r < p.query_count && column < VALUE_DEPTH; r += p.parts) {
      vec4 sum = vec4(0);
      float divisor = 0;
      for (int other = row_team; other < GROUP_TEAMS; other += 1 << p.row_team_bits) {
        sum += slots[r * SLOTS + other * (TEAM + 1) + member];
        divisor += team_totals[other * ROWS + r];
      }
      finish_query(share, first_row + r, column, sum, highest[r], divisor);
    }
  }
}
