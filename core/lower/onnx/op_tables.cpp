#include "lower/onnx/op_tables.hpp"

#include <algorithm>
#include <stdexcept>

namespace anygpu::detail {

namespace {

const OpRow& onnx_row(std::string_view kind) {
  for (const auto table : onnx_tables) {
    const std::span<const OpRow> rows = table();
    if (const auto row = std::ranges::find(rows, kind, &OpRow::kind); row != rows.end()) return *row;
  }
  throw std::logic_error("ONNX has no op " + std::string(kind));
}

}  // namespace

std::vector<Value> lower_as(const Call& whole, std::string_view kind, const std::vector<Value>& inputs,
                            Attributes attributes, std::size_t outputs) {
  Node node{std::string(kind), std::move(attributes)};
  node.inputs.resize(inputs.size());
  node.outputs.resize(outputs);
  return onnx_row(kind).lower({node, whole.builder(), {inputs.begin(), inputs.end()}}).values;
}

std::vector<Value> lower_in_place_of(const Call& whole, std::string_view kind,
                                     std::vector<std::optional<Value>> inputs, Attributes attributes) {
  Node node{std::string(kind), std::move(attributes)};
  node.inputs.resize(inputs.size());
  node.outputs = whole.node().outputs;
  return onnx_row(kind).lower({node, whole.builder(), std::move(inputs)}).values;
}

}  // namespace anygpu::detail
