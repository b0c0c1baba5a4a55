#pragma once

#include "offload/offload.hpp"
#include "subgraph.hpp"

namespace anygpu::litert {

/// Some ops of a subgraph as a TFLite model, and LiteRT's indices of the tensors that are its ports.
struct LiteExcerpt {
  detail::Excerpt excerpt;
  std::vector<int> inputs;
  /// Those that were asked for, and then the variables. These stay LiteRT's own, so it can reset them.
  std::vector<int> outputs;
};

/// Throws UnsupportedError for what cannot be written.
LiteExcerpt excerpt_of(const Subgraph& graph, std::span<const int> ops, std::span<const int> outputs);

}  // namespace anygpu::litert
