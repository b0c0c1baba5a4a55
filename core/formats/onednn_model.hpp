#pragma once

#include "anygpu/types/dnn.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

std::string label_of(const dnn::Op& op);

/// The ops in an order in which they can run, with one description, and a type, for each tensor. Strides that
/// are row-major are dropped. Throws ModelError for a cycle or for descriptions that disagree.
std::vector<dnn::Op> resolved(std::vector<dnn::Op> ops);

/// What resolved ops read and do not write.
std::vector<dnn::LogicalTensor> inputs_of(const std::vector<dnn::Op>& ops);

/// Resolved ops as a model whose ports are named by their ids. With `as_memory`, a port that has strides is
/// its memory.
Model onednn_model(const std::vector<dnn::Op>& ops, const std::vector<dnn::LogicalTensor>& outputs,
                   bool as_memory);

/// A whole graph. Its outputs are the tensors that End reads or that nothing does.
Model onednn_model(std::vector<dnn::Op> ops);

}  // namespace anygpu::detail
