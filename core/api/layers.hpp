#pragma once

#include "graph/model.hpp"

namespace anygpu::detail {

/// Gives a layer that states no encoding for its results the one that follows from its first input's.
/// Softmax and QuantizedLstm have fixed scales, whatever they state.
void complete_results(Node& node, const Encoding& input);

}  // namespace anygpu::detail
