// A tile of products by plain panels. With F16_MATH, runs of F16_RUN products are summed in float16, and the
// runs in float32.

#define add_steps OWN(add_steps)

#undef LEFT_LANE
#if F16_MATH
#define LEFT_LANE(r, d) lane_of(left[r], d)
#else
#define LEFT_LANE(r, d) left[r][d]
#endif

INLINE void start_sums(PARAMETERS, Tile* tile, Sums sums) {
  FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] = 0;
}

// `b_at` is the panel's row for `first_k`.
INLINE void add_steps(PARAMETERS, Tile* tile, Factor totals[TILE_ROWS][TILE_VECTORS], Row rows[TILE_ROWS],
                      int b_at, int first_k, int end_k) {
  for (int k = first_k; k < end_k; k += K_STEP) {
    FETCH_AHEAD(tile);
#if F16_MATH
    f16v left[TILE_ROWS];
    FOR_TILE_ROWS(r) left[r] = as_factor(LOAD_ROW(rows[r], k));
#else
    TYPE left[TILE_ROWS][K_STEP];
    LOAD_LEFT(left, k);
#endif
    UNROLL for (int d = 0; d < K_STEP; ++d, b_at += B_PITCH) {
      Factor right[TILE_VECTORS];
      FOR_TILE_VECTORS(v) right[v] = as_factor(RIGHT(b_at, v));
      FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) {
        totals[r][v] = multiply_add(totals[r][v], (Factor)(LEFT_LANE(r, d)), right[v]);
      }
    }
  }
}

INLINE void accumulate(PARAMETERS, Tile* tile, Sums sums, int tap, Row rows[TILE_ROWS]) {
  const int tap_at = tile->b_at + tap * p.k_per_tap * B_PITCH;
#if F16_MATH
  for (int k = tile->first_k; k < tile->end_k; k += F16_RUN) {
    Factor run[TILE_ROWS][TILE_VECTORS];
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) run[r][v] = (f16)0;
    add_steps(ARGUMENTS, tile, run, rows, tap_at + k * B_PITCH, k, min(k + F16_RUN, tile->end_k));
    FOR_TILE_ROWS(r) FOR_TILE_VECTORS(v) sums[r][v] += as_vector(run[r][v]);
  }
#else
  add_steps(ARGUMENTS, tile, sums, rows, tap_at + tile->first_k * B_PITCH, tile->first_k, tile->end_k);
#endif
}
