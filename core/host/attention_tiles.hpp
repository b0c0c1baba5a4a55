#pragma once

#include "host/block.hpp"

// Attention on one tile of keys, as in kernels/attention_lanes.h: each lane takes a query.
namespace anygpu::detail::host {

/// Each array has rows of `width`, which is one or two vectors, with a column for each query.
struct QueryColumns {
  Index width;
  const float* queries;  ///< A row for each element of a head.
  float* weights;        ///< A row for each key of the tile.
  float* sums;           ///< A row for each element of a value.
  float* peaks;
  float* totals;
  const std::int32_t* ends;  ///< A query sees the `window` keys before its end.
  std::int32_t window;
};

struct AttentionTiles {
  /// Sets the weights to the products.
  void (*multiply_keys)(const QueryColumns&, Block keys, Index count, Index depth);
  /// Takes in the keys from `first_key` on, given their scores.
  void (*add_values)(const QueryColumns&, Block scores, Index first_key, Block values, Index count,
                     Index depth);
};

const AttentionTiles& attention_tiles();

}  // namespace anygpu::detail::host
