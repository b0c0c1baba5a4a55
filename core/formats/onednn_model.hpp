#pragma once

#include "anygpu/types/dnn.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

std::string label_of(const dnn::Op& op);

/// The ops in an order in which they can run, with one description, and a type, for each tensor. Strides that
/// are row-major are dropped. Throws ModelError for a cycle or for descriptions that disagree.
std::vector<dnn::Op> resolved(std::vector<dnn::Op> ops);

/// The tensors that resolved ops read and do not write.
std::vector<dnn::LogicalTensor> inputs_of(const std::vector<dnn::Op>& ops);

/// Resolved ops as a model whose ports are named by their ids. With `as_memory`, a port that has strides
/// takes or gives the flat memory that they describe, instead of a tensor of its shape.
Model onednn_model(const std::vector<dnn::Op>& ops, const std::vector<dnn::LogicalTensor>& outputs,
                   bool as_memory);

/// A whole graph. Its outputs are the tensors that an End op reads, and those that no op reads.
Model onednn_model(std::vector<dnn::Op> ops);

}  // namespace anygpu::detail
