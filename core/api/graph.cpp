#include "anygpu/graph.hpp"

#include <algorithm>

#include "api/access.hpp"
#include "api/guard.hpp"
#include "api/layers.hpp"
#include "api/read_model.hpp"
#include "api/values.hpp"
#include "base/fail.hpp"
#include "lower/op_table.hpp"
#include "os/paths.hpp"

namespace anygpu {

using namespace detail;

namespace {

ValueId checked(const Model& model, Graph::Value value) {
  const auto id = static_cast<ValueId>(value);
  if (id < 0 || id >= std::ssize(model.constants)) {
    fail<ModelError>("value {} does not belong to this graph, which has {} values", id,
                     model.constants.size());
  }
  return id;
}

Graph::Value remembered(Model& model, ValueId id, const Encoding& encoding) {
  if (!encoding.quantization.scales.empty()) model.quantized[id] = encoding;
  return Graph::Value{id};
}

Encoding encoding_of(const Model& model, ValueId id) {
  const auto found = model.quantized.find(id);
  return found == model.quantized.end() ? Encoding{} : found->second;
}

/// A descriptor's node may list its inputs already, as `no_value` for those that it leaves out.
void connect(Node& node, const Model& model, const std::vector<Graph::Value>& inputs) {
  if (node.inputs.empty()) node.inputs.resize(inputs.size());
  const std::size_t wanted = node.inputs.size() - std::ranges::count(node.inputs, no_value);
  if (inputs.size() != wanted) fail<ModelError>("expected {} inputs, found {}", wanted, inputs.size());
  for (auto next = inputs.begin(); ValueId & id : node.inputs) {
    if (id != no_value) id = checked(model, *next++);
    node.quantizations.push_back(encoding_of(model, id).quantization);
  }
  if (node.outputs.empty()) node.outputs.resize(1);
  if (!inputs.empty()) complete_results(node, encoding_of(model, node.inputs[0]));
  for (const Encoding& result : node.results) check_quantization(result);
}

void check_new_name(const std::vector<Port>& ports, std::string_view role, const std::string& name) {
  if (std::ranges::count(ports, name, &Port::name) > 0)
    fail<ModelError>("the graph already has an {} named '{}'", role, name);
}

}  // namespace

Graph::Graph() : model_(std::make_shared<Model>()) {}

Graph Graph::load(const std::filesystem::path& path) { return load(path, {}); }

Graph Graph::load(const std::filesystem::path& path, const LoadOptions& options) {
  Graph graph;
  try {
    *graph.model_ = read_model_file(path, options);
    check_model(*graph.model_);
  } catch (const Error&) {
    rethrow_within(detail::os::text_of(path));
  }
  return graph;
}

Graph Graph::parse(std::span<const std::byte> bytes) { return parse(bytes, {}); }

Graph Graph::parse(std::span<const std::byte> bytes, const LoadOptions& options) {
  Graph graph;
  *graph.model_ = read_model_bytes(bytes, options);
  check_model(*graph.model_);
  return graph;
}

Model& Graph::edit() {
  if (model_.use_count() > 1) model_ = std::make_shared<Model>(*model_);
  return *model_;
}

Graph::Value Graph::add_input(std::string name, DataType type, std::vector<Dimension> shape,
                              Quantization quantization) {
  Model& model = edit();
  check_new_name(model.inputs, "input", name);
  check_quantization({type, quantization});
  model.inputs.push_back({std::move(name), type, std::move(shape), false, quantization});
  return remembered(model, model.input_values.emplace_back(model.add_value()),
                    {type, std::move(quantization)});
}

Graph::Value Graph::add_constant(const Tensor& tensor) {
  const SharedBytes data = datum_of(tensor).downloaded().constant->data;
  Model& model = edit();
  const ValueId id =
      model.add_value(make_weight(tensor.type(), writable_form(tensor.type()), tensor.shape(), data));
  return remembered(model, id, {tensor.type(), tensor.quantization()});
}

Graph::Value Graph::add(const Op& op, const std::vector<Value>& inputs, std::string name) {
  return add_all(op, inputs, std::move(name))[0];
}

std::vector<Graph::Value> Graph::add_all(const Op& op, const std::vector<Value>& inputs, std::string name) {
  Model& model = edit();
  Node node = Access::node(op);
  node.name = name.empty() ? fmt::format("{}_{}", node.shown_kind(), model.nodes.size()) : std::move(name);
  try {
    connect(node, model, inputs);
  } catch (const Error&) {
    rethrow_within(node.label());
  }
  check_node(node);
  std::vector<Value> results(node.outputs.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    node.outputs[i] = model.add_value();
    results[i] = remembered(model, node.outputs[i], i < node.results.size() ? node.results[i] : Encoding{});
  }
  model.nodes.push_back(std::move(node));
  return results;
}

void Graph::add_output(std::string name, Value value) {
  Model& model = edit();
  check_new_name(model.outputs, "output", name);
  model.output_values.push_back(checked(model, value));
  model.outputs.push_back(
      {.name = std::move(name), .quantization = encoding_of(model, checked(model, value)).quantization});
}

const std::vector<Port>& Graph::inputs() const { return model_->inputs; }

const std::vector<Port>& Graph::outputs() const { return model_->outputs; }

Metadata Graph::metadata() const {
  return guarding_memory([&] { return model_->read_metadata(); });
}

}  // namespace anygpu
