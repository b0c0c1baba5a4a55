#include "lower/op_table.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

const std::map<std::string_view, const OpRow*>& op_table() {
  static const auto table = [] {
    std::map<std::string_view, const OpRow*> rows;
    for (const auto family :
         {elementwise_ops, shape_ops, copy_ops, matrix_ops, window_ops, reduction_ops, normalization_ops}) {
      for (const OpRow& row : family()) rows[row.kind] = &row;
    }
    return rows;
  }();
  return table;
}

void check_against(const OpRow& row, const Node& node) {
  const std::size_t count = node.inputs.size();
  if (count < row.required_inputs)
    fail<ModelError>("expected at least {} inputs, found {}", row.required_inputs, count);
  if (count > row.most_inputs)
    fail<ModelError>("expected at most {} inputs, found {}", row.most_inputs, count);
  for (std::size_t input = 0; input < row.required_inputs; ++input) {
    if (node.inputs[input] == no_value) fail<ModelError>("expected a tensor as input {}, found none", input);
  }
  if (node.outputs.empty()) fail<ModelError>("expected an output, found none");

  const std::string handled = fmt::format(" {} ", row.attributes);
  for (const auto& [name, value] : node.attributes) {
    if (handled.find(fmt::format(" {} ", name)) != std::string::npos) continue;
    fail<UnsupportedError>(
        "expected {}, found the attribute '{}'",
        row.attributes.empty() ? "no attributes" : fmt::format("attributes among ({})", row.attributes),
        name);
  }
}

}  // namespace

const OpRow& find_op(std::string_view kind) {
  const auto row = op_table().find(kind);
  if (row == op_table().end()) fail<UnsupportedError>("expected an op that anygpu knows, found '{}'", kind);
  return *row->second;
}

void check_node(const Node& node) {
  try {
    check_against(find_op(node.kind), node);
  } catch (const Error&) {
    rethrow_within(node.label());
  }
}

}  // namespace anygpu::detail
