#include <fmt/format.h>

#include "api/outline.hpp"
#include "inputs.hpp"
#include "records.hpp"

namespace anygpu::cli {
namespace {

Json name_or_null(std::optional<DataType> type) { return type ? Json(name_of(*type)) : Json(); }

Json records_of(const std::vector<Port>& ports) {
  Json records = Json::array();
  for (const auto& [name, type, shape, is_sequence, quantization] : ports) {
    Json sizes = shape ? Json::array() : Json();
    for (const auto& [size, symbol] : shape.value_or(std::vector<Dimension>())) {
      sizes.push_back(size ? Json(*size) : symbol.empty() ? Json() : Json(symbol));
    }
    records.push_back(
        {{"name", name}, {"type", name_or_null(type)}, {"shape", sizes}, {"sequence", is_sequence}});
    if (quantization.scales.empty()) continue;
    records.back()["scales"] = quantization.scales;
    records.back()["zero_points"] = quantization.zero_points;
  }
  return records;
}

Json node_record(const Placement& placement, bool is_supported) {
  return {{"name", placement.node},
          {"op", placement.op},
          {"device", placement.device.empty() ? Json() : Json(placement.device)},
          {"reason", placement.reason},
          {"supported", is_supported}};
}

void print_model(const std::vector<Port>& inputs, const std::vector<Port>& outputs, const Json& nodes,
                 bool as_json) {
  Json report{{"inputs", records_of(inputs)}, {"outputs", records_of(outputs)}, {"nodes", nodes}};
  if (as_json) return print_json(report);
  for (Json& node : report["nodes"]) node.erase("supported");  // In a table, the reason says so.
  for (const auto& section : report.items()) {
    fmt::print("{}{}:\n", section.key() == "inputs" ? "" : "\n", section.key());
    print_records(section.value());
  }
}

/// A model with nodes that anygpu refuses is printed all the same, before the error goes on its way.
Graph load_or_print_outline(const Arguments& arguments) {
  try {
    return Graph::load(arguments.model, load_options(arguments));
  } catch (const Error&) {
    const detail::ModelOutline outline = detail::outline_model(arguments.model, load_options(arguments));
    Json nodes = Json::array();
    for (const auto& [name, op, refusal] : outline.nodes)
      nodes.push_back(node_record({name, op, "", refusal.empty() ? "not placed" : refusal}, refusal.empty()));
    print_model(outline.inputs, outline.outputs, nodes, arguments.json);
    throw;
  }
}

}  // namespace

void inspect_command(const Arguments& arguments) {
  const Graph graph = load_or_print_outline(arguments);
  Session session(graph, arguments.session);
  const NamedTensors inputs = given_or_random_inputs(graph, arguments);
  Json nodes = Json::array();
  for (const Placement& placement : session.placement({inputs.begin(), inputs.end()}))
    nodes.push_back(node_record(placement, true));
  print_model(graph.inputs(), graph.outputs(), nodes, arguments.json);
}

}  // namespace anygpu::cli
