#include <fmt/format.h>

#include "inputs.hpp"
#include "report.hpp"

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

}  // namespace

void inspect_command(const Arguments& arguments) {
  const Graph graph = Graph::load(arguments.model);
  Session session(graph, arguments.session);
  const NamedTensors inputs = given_or_random_inputs(graph, arguments);
  Json nodes = Json::array();
  for (const auto& [node, op, device, reason] : session.placement({inputs.begin(), inputs.end()})) {
    nodes.push_back(
        {{"name", node}, {"op", op}, {"device", device.empty() ? Json() : Json(device)}, {"reason", reason}});
  }
  const Json report{
      {"inputs", records_of(graph.inputs())}, {"outputs", records_of(graph.outputs())}, {"nodes", nodes}};
  if (arguments.json) return print_json(report);
  for (const auto& section : report.items()) {
    fmt::print("{}{}:\n", section.key() == "inputs" ? "" : "\n", section.key());
    print_records(section.value());
  }
}

}  // namespace anygpu::cli
