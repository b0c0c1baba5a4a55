#pragma once

#include "formats/flat_table.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

/// A bare node of the ONNX kind that an OperatorNode stands for. It is an `unknown_op` if the reader does not
/// know the operator or its table of attributes.
Node rten_operator(const FlatTable& op);

/// That node's attributes, other than its subgraphs. An unknown op has none.
Attributes rten_attributes(const FlatTable& op);

/// From RTen's DataType or ConstantDataType.
DataType rten_type(Index code);

}  // namespace anygpu::detail
