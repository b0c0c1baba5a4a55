#pragma once

#include <map>

#include "graph/model.hpp"

namespace anygpu::detail {

/// For each node that a rewrite made redundant, by one of its outputs: an output of the node that took over.
using Absorbed = std::map<ValueId, ValueId>;

/// Scales constant convolution weights by the BatchNormalization that follows them.
void fold_batch_norms(Model& model, Absorbed& absorbed);

/// Turns each chain of ops that exporters write for a layer norm or an RMS norm into one node.
void recognize_norms(Model& model, Absorbed& absorbed);

/// The same for a rotary embedding.
void recognize_rotations(Model& model, Absorbed& absorbed);

/// Moves DequantizeLinear after the ops that only pick or average elements, and QuantizeLinear before a
/// Concat, so that those work on bytes. Where the two then meet with the same parameters, both go.
void keep_quantized(Model& model);

/// Makes each convolution or MatMul of two DequantizeLinear results read the integers instead.
void multiply_in_integers(Model& model);

/// Makes a Concat that starts with all the parts of an earlier one read that one's result instead. Each part
/// is a copy, and a block of densely connected layers would otherwise take a quadratic number of them.
void extend_concats(Model& model);

/// Makes all fixed-point rescaling round once.
void round_once(Model& model);

/// Gives a seed of its own to each random op that has none.
void seed_random_ops(Model& model);

/// The rewrites that hold for every input shape and device, in subgraphs too. With `optimize` off, only those
/// that running depends on: Identity nodes go, and random ops get the input that moves their stream on.
Absorbed simplify(Model& model, bool optimize);

}  // namespace anygpu::detail
