#pragma once

#include <optional>
#include <string_view>

#include "graph/model.hpp"

namespace anygpu::detail {

/// A node with the kind and the attributes of a custom op, if it is one that anygpu knows.
std::optional<Node> read_custom_op(std::string_view name, int version, std::string_view options);

}  // namespace anygpu::detail
