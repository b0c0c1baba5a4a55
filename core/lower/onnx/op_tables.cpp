#include "lower/onnx/op_tables.hpp"

#include <algorithm>
#include <stdexcept>

namespace anygpu::detail {

std::vector<Value> lower_as(const Call& whole, std::string_view kind, const std::vector<Value>& inputs,
                            Attributes attributes, std::size_t outputs) {
  Node node{std::string(kind), std::move(attributes)};
  node.inputs.resize(inputs.size());
  node.outputs.resize(outputs);
  for (const auto table : onnx_tables) {
    const std::span<const OpRow> rows = table();
    if (const auto row = std::ranges::find(rows, kind, &OpRow::kind); row != rows.end())
      return row->lower(whole.part(node, inputs)).values;
  }
  throw std::logic_error("ONNX has no op " + node.kind);
}

}  // namespace anygpu::detail
