#pragma once

#include <vector>

#include "graph/model.hpp"

namespace anygpu::detail {

/// For each node that a rewrite made redundant, by one of its outputs: an output of the node that took over.
using Absorbed = std::map<ValueId, ValueId>;

/// Scales constant convolution weights by the BatchNormalization that follows them.
void fold_batch_norms(Model& model, Absorbed& absorbed);

/// Turns the chain of six ops that older exporters write for a layer norm into one node.
void recognize_layer_norms(Model& model, Absorbed& absorbed);

/// The rewrites that hold for every input shape and device.
inline Absorbed simplify(Model& model) {
  Absorbed absorbed;
  model.remove_unused();
  fold_batch_norms(model, absorbed);
  recognize_layer_norms(model, absorbed);
  model.remove_unused();
  return absorbed;
}

}  // namespace anygpu::detail
