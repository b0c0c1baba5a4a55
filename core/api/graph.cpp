#include "anygpu/graph.hpp"

#include <algorithm>

#include "api/access.hpp"
#include "base/fail.hpp"
#include "formats/onnx_model.hpp"
#include "formats/rten_model.hpp"
#include "lower/op_table.hpp"

namespace anygpu {

using namespace detail;

namespace {

std::shared_ptr<Model> read_model(OnnxSource source) {
  auto model = std::make_shared<Model>(is_rten(source.bytes.text()) ? read_rten_model(source.bytes)
                                                                    : read_onnx_model(std::move(source)));
  std::ranges::for_each(model->nodes, check_node);
  return model;
}

ValueId checked(const Model& model, Graph::Value value) {
  const auto id = static_cast<ValueId>(value);
  if (id < 0 || id >= std::ssize(model.constants)) {
    fail<ModelError>("expected one of this graph's {} values, found value {}", model.constants.size(), id);
  }
  return id;
}

void check_new_name(const std::vector<Port>& ports, const std::string& name) {
  if (std::ranges::count(ports, name, &Port::name) > 0)
    fail<ModelError>("expected a new name, found '{}' again", name);
}

}  // namespace

std::string to_string(const std::vector<Dimension>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const auto& [size, name] : shape)
    sizes.push_back(size ? std::to_string(*size) : name.empty() ? "?" : name);
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

Graph::Graph() : model_(std::make_shared<Model>()) {}

Graph Graph::load(const std::filesystem::path& path) {
  Graph graph;
  try {
    graph.model_ = read_model({SharedBytes::map_file(path), path.parent_path()});
  } catch (const Error&) {
    rethrow_within(path.string());
  }
  return graph;
}

Graph Graph::parse(std::span<const std::byte> bytes) {
  Graph graph;
  graph.model_ = read_model({SharedBytes({bytes.begin(), bytes.end()})});
  return graph;
}

Model& Graph::edit() {
  if (model_.use_count() > 1) model_ = std::make_shared<Model>(*model_);
  return *model_;
}

Graph::Value Graph::add_input(std::string name, DataType type, std::vector<Dimension> shape) {
  Model& model = edit();
  check_new_name(model.inputs, name);
  model.inputs.push_back({std::move(name), type, std::move(shape)});
  return Value{model.input_values.emplace_back(model.add_value())};
}

Graph::Value Graph::add_constant(const Tensor& tensor) {
  std::vector<std::byte> data(tensor.element_count() * size_of(tensor.type()));
  tensor.read(tensor.type(), data);
  return Value{edit().add_value(make_weight(tensor.type(), tensor.shape(), SharedBytes(std::move(data))))};
}

Graph::Value Graph::add(const Op& op, const std::vector<Value>& inputs, std::string name) {
  Model& model = edit();
  Node node = Access::node(op);
  node.name = name.empty() ? fmt::format("{}_{}", node.kind, model.nodes.size()) : std::move(name);
  for (const Value input : inputs) node.inputs.push_back(checked(model, input));
  node.outputs = {static_cast<ValueId>(model.constants.size())};
  check_node(node);
  model.nodes.push_back(std::move(node));
  return Value{model.add_value()};
}

void Graph::add_output(std::string name, Value value) {
  Model& model = edit();
  check_new_name(model.outputs, name);
  model.output_values.push_back(checked(model, value));
  model.outputs.push_back({std::move(name)});
}

const std::vector<Port>& Graph::inputs() const { return model_->inputs; }

const std::vector<Port>& Graph::outputs() const { return model_->outputs; }

}  // namespace anygpu
