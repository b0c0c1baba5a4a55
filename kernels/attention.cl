// Attention that never stores its scores. `keys` has a row of DEPTH for each key. The keys are walked in
// tiles. Weights are relative to the highest score so far, the peak, so the sums decay whenever that rises.
//
// A work-group takes a block of queries and, if it HAS_SHARES, one share of their keys. With LENGTHS 1, the
// number of keys comes from `lengths`; with 2, it follows the queries. If it SKIPS_KEYS, a query sees only a
// window that ends p.first_lag keys before the last for the first query, and one later for each next one.

#include "common.h"

#include "weighted_mean.h"

#define Share OWN(Share)
#define keys_end OWN(keys_end)
#define own_share OWN(own_share)
#define scored OWN(scored)
#define finish_query OWN(finish_query)

#define EACH(i, count) UNROLL for (int i = 0; i < count; ++i)
#define KEEP_ROLLED _Pragma("unroll 1")

typedef struct {
  int batch, number, first_query;
  int length;      // Of all the keys that count.
  int begin, end;  // Those that the group walks.
} Share;

INLINE int keys_end(const Params p, Share share, int query) {
  return SKIPS_KEYS ? share.length + min(query - p.first_lag, 0) : share.length;
}

INLINE Share own_share(PARAMETERS, int block_queries) {
  Share share;
  share.batch = GROUP_X;
  share.number = HAS_SHARES ? POP_DIGIT(share.batch, shares) : 0;
  share.first_query = POP_DIGIT(share.batch, blocks_down) * block_queries;
#if LENGTHS == 1
  share.length = min(LOAD(lengths, AT(lengths, share.batch), 0, 1).s0 + p.length_offset, p.key_count);
#elif LENGTHS == 2
  const int after_queries = p.query_count * DEPTH;
  float lanes[LANES];
  store_lanes(LOAD(queries, AT(queries, share.batch), after_queries & ~3, after_queries + 1), 0, lanes);
  share.length = min((int)lanes[after_queries & 3] + p.length_offset, p.key_count);
#else
  share.length = p.key_count;
#endif
  share.begin = SKIPS_KEYS ? max(keys_end(p, share, share.first_query) - p.window, 0) & ~3 : 0;
  share.end = max(keys_end(p, share, min(share.first_query + block_queries, p.query_count) - 1), share.begin);
  if (HAS_SHARES) {
    const int size = QUOTIENT(share.end - share.begin + p.shares - 1, shares) + 3 & ~3;
    share.begin = min(share.begin + share.number * size, share.end);
    share.end = min(share.begin + size, share.end);
  }
  return share;
}

// The lanes of the scoring's operands run from `column` to at most `end`.
#define SCORE_OPERAND(name) LOAD(name, AT(name, row), column, end)
INLINE Vector scored(PARAMETERS, Vector result, int row, int column, int end) {
  SCORING;
  return SCORING_VALUE;
}

INLINE void finish_query(PARAMETERS, Share share, int query, int column, Vector sum, float peak,
                         float total) {
  const int row = share.batch * p.query_count + query;
  if (!HAS_SHARES) {
    FINISH(weighted_mean(p, sum, total), row, column);
    return;
  }
  FINISH(sum, row * p.shares + share.number, column);
  Vector statistics = peak;
  statistics.s1 = total;
  if (column == 0) FINISH(statistics, row * p.shares + share.number, p.columns - LANES);
}

#if GROUP_SIZE == 1
#include "attention_lanes.h"
#else
#include "attention_teams.h"
#endif
