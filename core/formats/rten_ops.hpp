#pragma once

#include <string_view>

#include "formats/flat_table.hpp"
#include "graph/model.hpp"

namespace anygpu::detail {

/// A node of the ONNX kind that an RTen operator stands for, with every attribute but its subgraphs.
Node rten_operator(const FlatTable& op);

/// From RTen's DataType.
DataType rten_type(Index code);

}  // namespace anygpu::detail
