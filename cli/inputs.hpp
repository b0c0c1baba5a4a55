#pragma once

#include "arguments.hpp"

namespace anygpu::cli {

LoadOptions load_options(const Arguments& arguments);

/// The tensors that --input names.
NamedTensors given_inputs(const Graph& graph, const Arguments& arguments);

/// Those, and seeded random ones for the rest: floats in [-1, 1), others 0 or 1, which suits masks and ids.
/// A size that is not fixed comes from --shape, else from another input's axis of that name, else is 1.
NamedTensors given_or_random_inputs(const Graph& graph, const Arguments& arguments);

}  // namespace anygpu::cli
