#include "formats/onnx_order.hpp"

#include <unordered_map>

#include "formats/onnx_schema.hpp"
#include "formats/protobuf.hpp"
#include "formats/reading.hpp"

namespace anygpu::detail::onnx {
namespace {

/// With the names that its subgraphs read.
void add_names_read(std::string_view node, int depth, std::vector<std::string_view>& names) {
  for (const std::string_view input : repeated_field(node, NodeProto::input)) names.push_back(input);
  if (depth > max_nesting) return;
  for (const std::string_view attribute : repeated_field(node, NodeProto::attribute)) {
    const std::string_view graph = bytes_field(attribute, AttributeProto::g);
    for (const std::string_view inner : repeated_field(graph, GraphProto::node))
      add_names_read(inner, depth + 1, names);
  }
}

}  // namespace

std::vector<std::string_view> in_dependency_order(const std::vector<std::string_view>& nodes) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string_view output : repeated_field(nodes[i], NodeProto::output))
      producers.emplace(output, i);
  }
  producers.erase("");

  // A cycle is cut anywhere, and the reader then finds a name undefined.
  struct Visit {
    std::size_t node;
    std::vector<std::string_view> unseen_names;
  };
  std::vector<Visit> path;
  std::vector<bool> is_entered(nodes.size());
  const auto enter = [&](std::size_t node) {
    if (is_entered[node]) return;
    is_entered[node] = true;
    add_names_read(nodes[node], 0, path.emplace_back(node).unseen_names);
  };
  std::vector<std::string_view> ordered;
  for (std::size_t first = 0; first < nodes.size(); ++first) {
    for (enter(first); !path.empty();) {
      auto& [node, names] = path.back();
      if (names.empty()) {
        ordered.push_back(nodes[node]);
        path.pop_back();
        continue;
      }
      const auto producer = producers.find(names.back());
      names.pop_back();
      if (producer != producers.end()) enter(producer->second);
    }
  }
  return ordered;
}

}  // namespace anygpu::detail::onnx
