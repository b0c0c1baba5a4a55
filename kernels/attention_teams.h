// Attention on a GPU, where LANES is 4.
//
// A team of TEAM work-items takes ROWS queries, and walks the keys in tiles of 4 * TEAM. Each member scores
// four keys against all the queries, and shares their weights through local memory. It then adds up VECTORS
// vectors of the result over the whole tile. A vector of peaks or totals has a lane for each query.
//
// The teams of a group differ first in their queries, and then in which of p.parts parts of the keys they
// take. The parts are joined at the end. The inner loops are unrolled by STEPS.

#define add_terms OWN(add_terms)
#define add_values OWN(add_values)

#define GROUP_TEAMS (GROUP_SIZE / TEAM)
// A spare slot after each team keeps the teams in different banks.
#define TEAM_SLOTS (GROUP_TEAMS * (TEAM + 1))
#define WHOLE_DEPTH (DEPTH / (4 * STEPS) * 4 * STEPS)

// Adds the four terms from `depth` on to each score.
INLINE void add_terms(PARAMETERS, float* scores, const int* query_at, const int* key_at, int depth,
                      int terms) {
  float4 by_row[ROWS];
  EACH(r, ROWS) by_row[r] = LOAD(queries, query_at[r], depth, DEPTH);
  EACH(i, 4) {
    const float4 key = LOAD(keys, key_at[i], depth, DEPTH);
    EACH(r, ROWS) EACH(d, 4) {
      if (d < terms) scores[r * 4 + i] += lane_of(by_row[r], d) * lane_of(key, d);
    }
  }
}

// Adds the values of the first `count` of the four keys whose weights are in `slot`.
INLINE void add_values(PARAMETERS, float4* sums, int at, int member, local const float4* slot, int count) {
  float4 weights[ROWS];
  EACH(r, ROWS) weights[r] = slot[r * TEAM_SLOTS];
  EACH(i, 4) EACH(v, VECTORS) {
    const int column = min((v * TEAM + member) * 4, (VALUE_DEPTH - 1) & ~3);
    if (i < count) {
      const float4 value = LOAD(values, at + i * p.value_stride, column, VALUE_DEPTH);
      EACH(r, ROWS) sums[r * VECTORS + v] += lane_of(weights[r], i) * value;
    }
  }
}

KERNEL(attention) {
  local float4 slots[ROWS * TEAM_SLOTS];
  local float4 statistics[TEAM_SLOTS];
  local float4 team_peaks[GROUP_TEAMS];
  local float team_totals[GROUP_TEAMS * ROWS];
  if (work_item() >= p.items) return;
  const int member = get_local_id(0) % TEAM;
  const int team = get_local_id(0) / TEAM;
  const int first_slot = team * (TEAM + 1);
  const int part = team >> p.row_team_bits;
  const int row_team = team - (part << p.row_team_bits);
  const Share share = own_share(ARGUMENTS, ROWS << p.row_team_bits);
  const int batch = share.batch;
  const int first_row = share.first_query + row_team * ROWS;
  int query_at[ROWS];
  EACH(r, ROWS) query_at[r] = AT(queries, batch) + min(first_row + r, p.query_count - 1) * p.query_stride;
  const int keys_start = AT(keys, batch);
  const int values_start = AT(values, batch);

  // A finite peak gives keys that are masked out a weight of zero, even before any other has been met.
  float peaks[4] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX};
  float totals[4] = {0, 0, 0, 0};
  float4 sums[ROWS * VECTORS];
  EACH(i, ROWS * VECTORS) sums[i] = 0;
  int tile = share.begin;
  do {
    const int first_key = tile + part * TEAM * 4;
    const int key = first_key + member * 4;
    float4 scores[ROWS];
    EACH(r, ROWS) scores[r] = 0;
    if (key < share.end) {
      float products[ROWS * 4];
      EACH(i, ROWS * 4) products[i] = 0;
      int key_at[4];
      EACH(i, 4) key_at[i] = keys_start + min(key + i, share.end - 1) * p.key_stride;
      KEEP_ROLLED for (int depth = 0; depth < WHOLE_DEPTH; depth += 4 * STEPS) {
        EACH(i, STEPS) add_terms(ARGUMENTS, products, query_at, key_at, depth + 4 * i, 4);
      }
      EACH(i, (DEPTH - WHOLE_DEPTH + 3) / 4)
      add_terms(ARGUMENTS, products, query_at, key_at, WHOLE_DEPTH + 4 * i, DEPTH - WHOLE_DEPTH - 4 * i);
      EACH(r, ROWS) {
        const int row = batch * p.query_count + min(first_row + r, p.query_count - 1);
        scores[r] = scored(ARGUMENTS, vload4(r, products), row, key, p.key_count);
      }
    }
    // The maximum misses a NaN, which reaches the whole row through its weight.
    float own_peaks[4] = {0, 0, 0, 0};
    EACH(r, ROWS) {
      const int end = keys_end(p, share, first_row + r);
      int4 is_seen = lane_numbers() < min(end, share.end) - key;
      if (SKIPS_KEYS) is_seen &= lane_numbers() >= end - p.window - key;
      scores[r] = select_f32(is_seen, scores[r], (float4)(-INFINITY));
      own_peaks[r] = fmax(fmax(scores[r].x, scores[r].y), fmax(scores[r].z, scores[r].w));
    }
    statistics[first_slot + member] = vload4(0, own_peaks);
    barrier(CLK_LOCAL_MEM_FENCE);

    float4 new_peak = vload4(0, peaks);
    KEEP_ROLLED for (int other = 0; other < TEAM; other += STEPS) {
      EACH(i, STEPS) new_peak = fmax(new_peak, statistics[first_slot + other + i]);
    }
    const float4 decay = exp_f32(vload4(0, peaks) - new_peak);
    EACH(r, ROWS) {
      peaks[r] = lane_of(new_peak, r);
      const float4 weights = exp_f32(scores[r] - peaks[r]);
      slots[r * TEAM_SLOTS + first_slot + member] = weights;
      totals[r] = totals[r] * lane_of(decay, r) + (weights.x + weights.y + (weights.z + weights.w));
      EACH(v, VECTORS) sums[r * VECTORS + v] *= lane_of(decay, r);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int keys_left = min(share.end - first_key, TEAM * 4);
    int at = values_start + min(first_key, share.end) * p.value_stride;
    local const float4* slot = slots + first_slot;
    KEEP_ROLLED for (; keys_left >= 4 * STEPS; keys_left -= 4 * STEPS) {
      EACH(i, STEPS) {
        add_values(ARGUMENTS, sums, at, member, slot++, 4);
        at += 4 * p.value_stride;
      }
    }
    KEEP_ROLLED for (; keys_left > 0; keys_left -= 4, at += 4 * p.value_stride) {
      add_values(ARGUMENTS, sums, at, member, slot++, keys_left);
    }
    tile += p.parts * TEAM * 4;
  } while (tile < share.end);

  const float4 peak = vload4(0, peaks);
  statistics[first_slot + member] = vload4(0, totals);
  if (member == 0) team_peaks[team] = peak;
  barrier(CLK_LOCAL_MEM_FENCE);

  float4 highest = peak;
  for (int other = row_team; other < GROUP_TEAMS; other += 1 << p.row_team_bits)
    highest = fmax(highest, team_peaks[other]);
  const float4 decay = exp_f32(peak - highest);
  if (member == 0) {
    float4 total = 0;
    KEEP_ROLLED for (int other = 0; other < TEAM; other += STEPS) {
      EACH(i, STEPS) total += statistics[first_slot + other + i];
    }
    EACH(r, ROWS) team_totals[team * ROWS + r] = lane_of(total * decay, r);
  }
  EACH(v, VECTORS) {
    EACH(r, ROWS) slots[r * TEAM_SLOTS + first_slot + member] = sums[r * VECTORS + v] * lane_of(decay, r);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int column = (v * TEAM + member) * 4;
    for (int r = part; r < ROWS && first_row + r < p.query_count && column < VALUE_DEPTH; r += p.parts) {
      float4 sum = 0;
      float divisor = 0;
      for (int other = row_team; other < GROUP_TEAMS; other += 1 << p.row_team_bits) {
        sum += slots[r * TEAM_SLOTS + other * (TEAM + 1) + member];
        divisor += team_totals[other * ROWS + r];
      }
      finish_query(ARGUMENTS, share, first_row + r, column, sum, lane_of(highest, r), divisor);
    }
    END_TOGETHER;
  }
}
