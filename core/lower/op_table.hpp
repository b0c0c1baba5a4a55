#pragma once

#include <string_view>

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

/// The kinds that a model may hold, in order.
std::vector<std::string_view> op_kinds();

/// Throws UnsupportedError for an unknown kind.
const OpRow& find_op(std::string_view kind);

/// Checks what needs no shapes, in subgraphs too: the kind, the number of inputs and the attributes' names.
void check_node(const Node& node);

}  // namespace anygpu::detail
