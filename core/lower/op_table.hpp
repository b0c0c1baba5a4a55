#pragma once

#include <functional>
#include <string_view>

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

/// The kinds that a model may hold, in order.
std::vector<std::string_view> op_kinds();

bool is_known_op(std::string_view kind);
/// Throws UnsupportedError for an unknown kind.
const OpRow& find_op(std::string_view kind);

/// Visits the nodes of a subgraph right after the node that holds it.
void for_each_node(const Model& model, const std::function<void(const Node&)>& visit);

/// Checks what needs no shapes: the kind, the number of inputs and the attributes. It does not look into
/// subgraphs, and its error does not name the node.
void check_against_op_table(const Node& node);
/// The same for a node and its subgraphs, with an error that names the node.
void check_node(const Node& node);
/// The same for every node. One UnsupportedError lists all that the model needs and anygpu lacks.
void check_model(const Model& model);

}  // namespace anygpu::detail
