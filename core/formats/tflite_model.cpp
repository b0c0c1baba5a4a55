#include "formats/tflite_model.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "formats/scope.hpp"
#include "formats/tflite_ops.hpp"
#include "formats/tflite_tensor.hpp"

namespace anygpu::detail {
namespace {

using Values = std::vector<ValueId>;

struct File {
  const SharedBytes& bytes;
  std::vector<FlatTable> operator_codes;
  std::vector<FlatTable> graphs;
  std::vector<FlatTable> buffers;
  std::size_t items_read = 0;  ///< Graphs may call each other many times over.
};

Shape ids(const FlatTable& table, int slot) {
  return table.vector<std::int32_t, Index>(slot).value_or(Shape{});
}

Values add_inputs(Model& model, std::size_t count) {
  Values values(count);
  for (ValueId& value : values) value = model.input_values.emplace_back(model.add_value());
  model.inputs.resize(model.input_values.size());
  return values;
}

std::shared_ptr<const Model> with_outputs(Model model, Values outputs) {
  model.outputs.resize(outputs.size());
  model.output_values = std::move(outputs);
  return std::make_shared<const Model>(std::move(model));
}

/// Adds the nodes of one of the file's graphs to a model.
class TfliteReader {
 public:
  TfliteReader(File& file, Index graph, Model& model, int depth)
      : file_(file), graph_(listed(file.graphs, graph, "subgraph")), model_(model), depth_(depth) {
    const std::vector<FlatTable> tensors = graph_.tables(0);
    file.items_read += 1 + tensors.size() + graph_.tables(3).size();
    if (depth > max_nesting || file.items_read > 4 * max_nodes) {
      fail<UnsupportedError>("expected graphs at most {} deep with at most {} tensors and ops, found more",
                             max_nesting, 4 * max_nodes);
    }
    for (const FlatTable& table : tensors) {
      TfliteTensor& tensor = tensors_.emplace_back(table, file.buffers, file.bytes);
      if (tensor.name.empty()) tensor.name = std::to_string(values_.size());
      values_.push_back(tensor.constant ? model.add_value(tensor.constant) : no_value);
    }
  }

  /// Those of the inputs (slot 1) or of the outputs (slot 2), with distinct names.
  std::vector<Port> ports(int slot) const {
    std::vector<Port> ports;
    std::set<std::string> names;
    for (const Index id : ids(graph_, slot)) {
      Port port = tensor(id).port();
      while (!names.insert(port.name).second) port.name += fmt::format("_{}", ports.size());
      ports.push_back(std::move(port));
    }
    return ports;
  }

  Values call(const Values& arguments) {
    const Shape inputs = ids(graph_, 1);
    if (inputs.size() != arguments.size())
      fail<ModelError>("expected a subgraph with {} inputs, found {}", arguments.size(), inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) define(inputs[i], arguments[i]);
    for (const FlatTable& op : graph_.tables(3)) read_operator(op);
    Values results;
    for (const Index id : ids(graph_, 2)) results.push_back(value_of(id));
    return results;
  }

 private:
  const TfliteTensor& tensor(Index id) const { return listed(tensors_, id, "tensor"); }

  void define(Index id, ValueId value) {
    tensor(id);
    values_[id] = value;
  }

  /// A variable, which holds an LSTM's state, starts each run as zeros.
  ValueId value_of(Index id) {
    const TfliteTensor& declared = tensor(id);
    if (values_[id] != no_value) return values_[id];
    if (!declared.is_variable && element_count(declared.shape) != 0) {
      fail<ModelError>("expected an input, a weight or an earlier node to define '{}', found none",
                       declared.name);
    }
    const std::int32_t zero = declared.encoding.is_quantized() ? declared.encoding.zero_point() : 0;
    model_.nodes.push_back(
        {.kind = "Expand",
         .name = declared.name,
         .inputs = {model_.add_value(make_constant<std::int32_t>({}, {zero})),
                    model_.add_value(make_constant({std::ssize(declared.shape)}, declared.shape))},
         .outputs = {values_[id] = model_.add_value()},
         .results = {{declared.encoding.type}}});
    return values_[id];
  }

  void read_operator(const FlatTable& op) {
    const Builtin& builtin =
        find_builtin(listed(file_.operator_codes, op.scalar<std::uint32_t>(0).value_or(0), "operator code"));
    const Shape outputs = ids(op, 2);
    Node node{.kind = std::string(builtin.kind),
              .attributes = read_options(builtin, op.table(4)),
              .spelling = std::string(builtin.name)};
    node.name = outputs.empty() ? node.spelling : tensor(outputs[0]).name;
    try {
      const bool is_basic = builtin.name == "LSTM" && op.table(4).scalar<std::uint8_t>(3) == 1;
      if (is_basic) std::tie(node.kind, node.attributes) = std::pair("tflite.BasicLstm", Attributes());
      connect(node, builtin, reordered(ids(op, 1), is_basic ? "" : builtin.order), outputs);
      adjust(node, op);
    } catch (const Error&) {
      rethrow_within(node.label());
    }
    for (const Index id : outputs) define(id, node.outputs.emplace_back(model_.add_value()));
    model_.nodes.push_back(std::move(node));
  }

  static Shape reordered(const Shape& inputs, std::string_view order) {
    Shape picked = order.empty() ? inputs : Shape{};
    for (const char letter : order)
      picked.push_back(letter - 'a' < std::ssize(inputs) ? inputs[letter - 'a'] : -1);
    return picked;
  }

  void connect(Node& node, const Builtin& builtin, const Shape& inputs, const Shape& outputs) {
    const auto encoding_of = [&](Index id) {
      const Encoding& declared = tensor(id).encoding;
      if (declared.is_quantized() && builtin.codes == Builtin::refuses) {
        fail<UnsupportedError>("expected tensors that are not quantised, found '{}' of {}", tensor(id).name,
                               name_of(declared.type));
      }
      return builtin.codes == Builtin::computes ? declared : Encoding{declared.type};
    };
    for (const Index id : inputs) {
      node.inputs.push_back(id == -1 ? no_value : value_of(id));
      node.quantizations.push_back(id == -1 ? Quantization{} : encoding_of(id).quantization);
    }
    for (const Index id : outputs) node.results.push_back(encoding_of(id));
  }

  /// What the table of builtins cannot say.
  void adjust(Node& node, const FlatTable& op) {
    const std::string& name = node.spelling;
    // These move codes whatever their scales, and need only the result's for a zero or an activation.
    const bool keeps_codes =
        name.ends_with("POOL_2D") || name.starts_with("PAD") || name == "SPACE_TO_BATCH_ND";
    if (keeps_codes && !node.inputs.empty() && !node.results.empty())
      node.quantizations[0] = node.results[0].quantization;
    // A shape that is no vector of int32 gives way to the options' own.
    if (const Shape inputs = ids(op, 1);
        name == "RESHAPE" && inputs.size() == 2 && inputs[1] != -1 && tensor(inputs[1]).shape.size() != 1)
      node.inputs.pop_back();
    if (node.kind == "tflite.Lstm") add_inner_scales(node, ids(op, 8));
    if (name == "IF" || name == "WHILE")
      add_bodies(node, op.table(4).scalar<std::int32_t>(0).value_or(0),
                 op.table(4).scalar<std::int32_t>(1).value_or(0));
  }

  void add_inner_scales(Node& node, const Shape& intermediates) const {
    std::vector<float> scales;
    for (const Index id : intermediates) {
      const Encoding& encoding = tensor(id).encoding;
      scales.push_back(encoding.is_quantized() ? encoding.scale() : 0);
      node.attributes["hidden_zero_point"] = Index{encoding.is_quantized() ? encoding.zero_point() : 0};
    }
    node.attributes["inner_scales"] = scales;
  }

  Values call(Index graph, Model& model, const Values& arguments) const {
    return TfliteReader(file_, graph, model, depth_ + 1).call(arguments);
  }

  /// The graphs are IF's two branches, or WHILE's condition and body.
  void add_bodies(Node& node, Index first, Index second) {
    const std::size_t count = node.inputs.size();
    if (count == 0 || std::ranges::count(node.inputs, no_value) > 0)
      fail<ModelError>("expected a tensor for each input, found none");
    if (node.kind == "If") {
      node.implicit_inputs = count - 1;
      for (const auto& [attribute, graph] :
           {std::pair("then_branch", first), std::pair("else_branch", second)}) {
        Model body;
        Values outputs = call(graph, body, add_inputs(body, count - 1));
        node.attributes[attribute] =
            Subgraph{with_outputs(std::move(body), std::move(outputs)), 1, count - 1};
      }
      return;
    }
    Model body;
    add_inputs(body, 2);
    Values outputs = call(second, body, add_inputs(body, count));
    outputs.insert(outputs.begin(), listed(call(first, body, outputs), 0, "result"));
    node.attributes["body"] = Subgraph{with_outputs(std::move(body), std::move(outputs)), count + 2, 0};
    node.inputs.insert(node.inputs.begin(),
                       {no_value, listed(call(first, model_, node.inputs), 0, "result")});
  }

  File& file_;
  FlatTable graph_;
  Model& model_;
  int depth_;
  std::vector<TfliteTensor> tensors_;
  Values values_;
};

}  // namespace

bool is_tflite(std::string_view bytes) { return bytes.size() >= 8 && bytes.substr(4, 4) == "TFL3"; }

Model read_tflite_model(const SharedBytes& file) {
  const std::string_view buffer = file.text().substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size(),
                                 max_nesting, 64 * max_nodes);
  const FlatTable root(verifier, buffer);
  if (const std::uint32_t version = root.scalar<std::uint32_t>(0).value_or(0); version != 3) {
    fail<UnsupportedError>("expected TFLite's schema version 3, found {}", version);
  }
  File parts{file, root.tables(1), root.tables(2), root.tables(4)};
  Model model;
  TfliteReader main(parts, 0, model, 0);
  const std::vector<Port> inputs = main.ports(1);
  model.output_values = main.call(add_inputs(model, inputs.size()));
  model.inputs = inputs;
  model.outputs = main.ports(2);
  if (model.outputs.empty()) fail<ModelError>("expected a graph with outputs, found none");
  return model;
}

}  // namespace anygpu::detail
