#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "lower/call.hpp"

namespace anygpu::detail {

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct OpRow {
  std::string_view kind;
  std::size_t required_inputs;
  std::size_t most_inputs;
  std::string_view attributes;  ///< Those that the lowering handles, separated by spaces.
  Outputs (*lower)(const Call&);
};

std::span<const OpRow> elementwise_ops();
std::span<const OpRow> shape_ops();
std::span<const OpRow> copy_ops();
std::span<const OpRow> matrix_ops();
std::span<const OpRow> window_ops();
std::span<const OpRow> reduction_ops();
std::span<const OpRow> normalization_ops();

/// Throws UnsupportedError for an unknown kind.
const OpRow& find_op(std::string_view kind);

/// Checks what needs no shapes: the kind, the number of inputs and the attributes' names.
void check_node(const Node& node);

}  // namespace anygpu::detail
