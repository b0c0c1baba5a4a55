#include "lower/op_table.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/onednn/op_tables.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

std::span<const OpRow> control_ops() {
  static constexpr OpRow rows[] = {
      {"If", 1, 1, "then_branch else_branch"},
      {"Loop", 0, any_number, "body"},
      {"SequenceEmpty", 0, 0, "dtype"},
      {"SequenceConstruct", 1, any_number, ""},
      {"SequenceAt", 2, 2, ""},
      {"SequenceInsert", 2, 3, ""},
      {"SequenceErase", 1, 2, ""},
      {"SequenceLength", 1, 1, ""},
      {"ConcatFromSequence", 1, 1, "axis new_axis"},
      {"SplitToSequence", 1, 2, "axis keepdims"},
      {nonce_kind, 0, 0, ""},
  };
  return rows;
}

const std::map<std::string_view, const OpRow*>& op_table() {
  static const auto table = [] {
    std::map<std::string_view, const OpRow*> rows;
    const auto add = [&](const auto& tables) {
      for (const auto table : tables) {
        for (const OpRow& row : table()) rows[row.kind] = &row;
      }
    };
    add(onnx_tables);
    add(armnn_tables);
    add(onednn_tables);
    add(std::array{tflite_ops, control_ops});
    return rows;
  }();
  return table;
}

/// These are no sizes, or are clamped before anything is computed from them.
bool may_be_huge(std::string_view attribute) {
  constexpr std::string_view names[] = {
      "seed", "start", "starts", "end", "ends", "int64_activation_min", "int64_activation_max"};
  return std::ranges::count(names, attribute) > 0 || attribute.ends_with("_mask");
}

void check_against(const OpRow& row, const Node& node) {
  const std::size_t count = node.listed_inputs();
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
    if (const auto* body = std::get_if<Subgraph>(&value))
      std::ranges::for_each(body->model->nodes, check_node);
    if (const auto* list = std::get_if<Shape>(&value); list && !may_be_huge(name))
      check_magnitudes(*list, fmt::format("'{}'", name));
    if (const auto* one = std::get_if<Index>(&value); one && !may_be_huge(name))
      check_magnitudes({*one}, fmt::format("'{}'", name));
    if (handled.find(fmt::format(" {} ", name)) != std::string::npos) continue;
    fail<UnsupportedError>(
        "expected {}, found the attribute '{}'",
        row.attributes.empty() ? "no attributes" : fmt::format("attributes among ({})", row.attributes),
        name);
  }
}

}  // namespace

std::vector<std::string_view> op_kinds() {
  std::vector<std::string_view> kinds;
  for (const auto& [kind, row] : op_table()) {
    if (!kind.starts_with("anygpu.")) kinds.push_back(kind);
  }
  return kinds;
}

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
