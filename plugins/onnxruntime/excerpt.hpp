#pragma once

#include <span>

#include "api.hpp"
#include "offload/offload.hpp"

namespace anygpu::ort {

/// What a node reads, with what its subgraphs take from outside.
std::vector<Ort::ConstValueInfo> inputs_of(Ort::ConstNode node);
std::vector<Ort::ConstValueInfo> outputs_of(Ort::ConstNode node);

/// Whether it is a sequence, or an optional one.
bool is_sequence(Ort::ConstValueInfo value);

/// These nodes of the graph as an ONNX model. Its inputs are what they read that is not constant.
detail::Excerpt excerpt_of(Ort::ConstGraph graph, std::span<const Ort::ConstNode> nodes,
                           std::span<const Ort::ConstValueInfo> outputs);

}  // namespace anygpu::ort
