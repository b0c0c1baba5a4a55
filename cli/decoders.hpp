#pragma once

#include <functional>

#include "arguments.hpp"

namespace anygpu::cli {

/// Seeded ids, low enough for any vocabulary.
NamedTensors random_tokens(const Graph& graph, std::int64_t count);

/// Calls `measure` with the length of the prompt, if the model is a decoder whose inputs the flags leave
/// open. False if it is to be measured as any other model is.
bool measured_as_decoder(const Graph& graph, const Arguments& arguments,
                         const std::function<void(std::int64_t)>& measure);

}  // namespace anygpu::cli
