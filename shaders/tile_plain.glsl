// A tile of products by plain panels. With F16_MATH, runs of F16_RUN products are summed in float16, and the
// runs in float32.

void start_sums(Tile tile) { FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = Vector(0); }

Vector left_factor(int at, bool present) { return mix(Vector(0), Vector(LEFT(at)), bvec4(present)); }
Factor right_factor(int at, int d, int v) { return b_factor(at + d * B_PITCH + v * ACROSS, 0, 0); }

void add_step(inout Factor totals[TILE_ROWS][TILE_VECTORS], Factor left[TILE_ROWS], inout int right_at) {
  UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) {
    const Factor right = right_factor(right_at, d, v);
    FOR_TILE_ROWS(r) totals[r][v] = multiply_add(totals[r][v], Factor(left[r][d]), right);
  }
  right_at += K_STEP * B_PITCH;
}

void accumulate(Tile tile, int tap, int rows[TILE_ROWS], bool present[TILE_ROWS]) {
  int right_at = tile.panel + (tap * p.k_per_tap + tile.first_k) * B_PITCH;
  int step = a_steps(tile.first_k);
  const int end = a_steps(tile.end_k);
  Factor left[TILE_ROWS];
#if F16_MATH
  while (step < end) {
    Factor run[TILE_ROWS][TILE_VECTORS];
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) run[r][v] = Factor(0);
    for (const int run_end = min(step + F16_RUN / K_STEP, end); step < run_end; ++step) {
      FOR_TILE_ROWS(r) left[r] = a_factor(rows[r] + step, 0, 0);
      add_step(run, left, right_at);
    }
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] += vec4(mix(Factor(0), run[r][v], bvec4(present[r])));
  }
#elif TILE_ROWS > K_STEP * TILE_VECTORS
  // In a tall tile the right-hand factors are the fewer, so they are held and the rows pass by.
  for (; step < end; ++step, right_at += K_STEP * B_PITCH) {
    Factor right[K_STEP][TILE_VECTORS];
    UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) right[d][v] = right_factor(right_at, d, v);
    FOR_TILE_ROWS(r) {
      left[r] = left_factor(rows[r] + step, present[r]);
      UNROLL for (int d = 0; d < K_STEP; ++d) FOR_TILE_VECTORS(v) {
        sums[r][v] = multiply_add(sums[r][v], Factor(left[r][d]), right[d][v]);
      }
    }
  }
#else
  for (; step < end; ++step) {
    FOR_TILE_ROWS(r) left[r] = left_factor(rows[r] + step, present[r]);
    add_step(sums, left, right_at);
  }
#endif
}
