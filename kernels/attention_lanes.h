// Attention on a CPU. Each lane of VECTORS vectors takes a query, so both products broadcast single elements
// of the keys and values, and the softmax never crosses lanes. STEPS keys, or columns, are summed at a time.
// The scoring's operands come transposed.

#define add_products OWN(add_products)

#define TILE_KEYS 32
#define QUERIES (VECTORS * LANES)
#define PADDED(depth) ((depth + 15) / 16 * 16)
#define EACH_SUM(i, v) EACH(i, STEPS) EACH(v, VECTORS)

// Copies the rows of a tile as floats. Those past its end repeat the last.
#define STAGE_ROWS(name, stride, depth, tile)                                        \
  KEEP_ROLLED for (int k = 0; k < rounded_count; ++k) {                              \
    const int at = AT(name, share.batch) + (first_key + min(k, count - 1)) * stride; \
    EACH(i, PADDED(depth) / LANES)                                                   \
    store_lanes(LOAD(name, at, i* LANES, depth), i, tile + k * PADDED(depth));       \
  }

INLINE void add_products(Vector sums[STEPS][VECTORS], const float* left, int sum_pitch, int step_pitch,
                         const Vector* right, int count) {
  _Pragma("unroll 2") for (int step = 0; step < count; ++step) {
    EACH_SUM(i, v) sums[i][v] += left[i * sum_pitch + step * step_pitch] * right[step * VECTORS + v];
  }
}

KERNEL(attention) {
  const Share share = own_share(ARGUMENTS, QUERIES);
  const int query_count = min(p.query_count - share.first_query, QUERIES);
  Vector columns[PADDED(DEPTH) * VECTORS];
  KEEP_ROLLED for (int d = 0; d < DEPTH * VECTORS; ++d) columns[d] = 0;
  KEEP_ROLLED for (int q = 0; q < query_count; ++q) {
    const int at = AT(queries, share.batch) + (share.first_query + q) * p.query_stride;
    KEEP_ROLLED for (int d = 0; d < DEPTH; d += LANES) {
      float lanes[LANES];
      store_lanes(LOAD(queries, at, d, DEPTH), 0, lanes);
      EACH(i, LANES)((float*)columns)[(d + i) * QUERIES + q] = lanes[i];
    }
  }

  // A finite peak gives keys that are masked out a weight of zero, even before any other has been met.
  Vector peaks[VECTORS], totals[VECTORS], results[PADDED(VALUE_DEPTH) * VECTORS];
  i32v ends[VECTORS];
  EACH(v, VECTORS) {
    peaks[v] = -FLT_MAX;
    totals[v] = 0;
    ends[v] = share.length + min(share.first_query + v * LANES + lane_numbers() - p.first_lag, (i32v)(0));
  }
  KEEP_ROLLED for (int e = 0; e < PADDED(VALUE_DEPTH) * VECTORS; ++e) results[e] = 0;

  for (int first_key = share.begin; first_key < share.end; first_key += TILE_KEYS) {
    const int count = min(share.end - first_key, TILE_KEYS);
    const int rounded_count = (count + STEPS - 1) / STEPS * STEPS;
    float key_tile[TILE_KEYS * PADDED(DEPTH)], value_tile[TILE_KEYS * PADDED(VALUE_DEPTH)];
    STAGE_ROWS(keys, p.key_stride, DEPTH, key_tile)
    STAGE_ROWS(values, p.value_stride, VALUE_DEPTH, value_tile)

    Vector weights[TILE_KEYS * VECTORS], sums[STEPS][VECTORS], decays[VECTORS];
    KEEP_ROLLED for (int k = 0; k < count; k += STEPS) {
      EACH_SUM(i, v) sums[i][v] = 0;
      add_products(sums, key_tile + k * PADDED(DEPTH), PADDED(DEPTH), 1, columns, DEPTH);
      EACH_SUM(i, v) weights[(k + i) * VECTORS + v] = sums[i][v];
    }
    KEEP_ROLLED for (int v = 0; v < VECTORS; ++v) {
      // The comparison misses a NaN, which reaches the whole row through its weight.
      Vector peak = peaks[v];
      const int query = min(share.first_query + v * LANES, p.query_count - 1);
      KEEP_ROLLED for (int k = 0; k < count; ++k) {
        const int key = first_key + k;
        Vector score = scored(ARGUMENTS, weights[k * VECTORS + v], share.batch * p.key_count + key, query,
                              p.query_count);
        if (SKIPS_KEYS)
          score = select_f32((key < ends[v]) & (key >= ends[v] - p.window), score, (Vector)(-INFINITY));
        weights[k * VECTORS + v] = score;
        peak = at_least_f32(peak, score);
      }
      decays[v] = exp_f32(peaks[v] - peak);
      peaks[v] = peak;
      Vector total = totals[v] * decays[v];
      KEEP_ROLLED for (int k = 0; k < count; ++k) total += weights[k * VECTORS + v] =
          exp_f32(weights[k * VECTORS + v] - peak);
      totals[v] = total;
    }
    KEEP_ROLLED for (int e = 0; e < VALUE_DEPTH; e += STEPS) {
      EACH_SUM(i, v) sums[i][v] = results[(e + i) * VECTORS + v] * decays[v];
      add_products(sums, value_tile + e, 1, PADDED(VALUE_DEPTH), weights, count);
      EACH_SUM(i, v) results[(e + i) * VECTORS + v] = sums[i][v];
    }
  }

  KEEP_ROLLED for (int q = 0; q < query_count; ++q) {
    KEEP_ROLLED for (int e = 0; e < VALUE_DEPTH; e += LANES) {
      float lanes[LANES];
      EACH(i, LANES) lanes[i] = ((float*)results)[(e + i) * QUERIES + q];
      finish_query(ARGUMENTS, share, share.first_query + q, e, load_lanes(0, lanes), ((float*)peaks)[q],
                   ((float*)totals)[q]);
    }
  }
}
