#include "formats/tflite_model.hpp"

#include <algorithm>
#include <set>

#include "formats/reading.hpp"
#include "formats/tflite_ops.hpp"
#include "formats/tflite_tensor.hpp"

namespace anygpu::detail {
namespace {

using tflite::BuiltinOperator;
using Values = std::vector<ValueId>;

/// The index that stands for an optional input that is left out.
constexpr Index no_tensor = -1;
constexpr std::size_t max_tensors_and_ops = 4 * max_nodes;

struct File {
  const SharedBytes& bytes;
  std::vector<FlatTable> operator_codes;
  std::vector<FlatTable> graphs;
  std::vector<FlatTable> buffers;
  std::size_t items_read = 0;  ///< Graphs may call each other many times over.
  bool has_unknown_ops = false;
  std::optional<std::string> type_refusal;  ///< Of the first tensor whose element type is unsupported.
};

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
    const std::vector<FlatTable> tensors = graph_.tables(tflite::SubGraph::tensors);
    file.items_read += 1 + tensors.size() + graph_.tables(tflite::SubGraph::operators).size();
    if (depth > max_nesting)
      fail<UnsupportedError>("the model is nested too deeply: subgraphs may be nested at most {} deep",
                             max_nesting);
    if (file.items_read > max_tensors_and_ops) {
      fail<UnsupportedError>(
          "the model is too large: it may have at most {} tensors and ops, counting a subgraph each time "
          "that it is called",
          max_tensors_and_ops);
    }
    for (const FlatTable& table : tensors) tensors_.emplace_back(table, file.buffers, file.bytes);
    for (TfliteTensor& tensor : tensors_) {
      tensor.apply_blocks(tensors[values_.size()], tensors_);
      if (tensor.name.empty()) tensor.name = std::to_string(values_.size());
      if (!file.type_refusal) file.type_refusal = tensor.refusal;
      values_.push_back(tensor.constant || tensor.refusal ? model.add_value(tensor.constant) : no_value);
    }
  }

  /// The graph's inputs or outputs, with distinct names.
  std::vector<Port> ports(tflite::SubGraph side) const {
    std::vector<Port> ports;
    std::set<std::string> names;
    for (const Index id : graph_.integers(side)) {
      Port port = tensor(id).port();
      while (!names.insert(port.name).second) port.name += fmt::format("_{}", ports.size());
      ports.push_back(std::move(port));
    }
    return ports;
  }

  Values call(const Values& arguments) {
    const Shape inputs = graph_.integers(tflite::SubGraph::inputs);
    if (inputs.size() != arguments.size())
      fail_damaged("a subgraph that takes {} inputs is called with {}", inputs.size(), arguments.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) define(inputs[i], arguments[i]);
    for (const FlatTable& op : graph_.tables(tflite::SubGraph::operators)) read_operator(op);
    Values results;
    for (const Index id : graph_.integers(tflite::SubGraph::outputs)) results.push_back(value_of(id));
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
    if (!declared.is_variable && element_count(declared.shape) != 0) fail_undefined_tensor(declared.name);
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
    const FlatTable& code =
        listed(file_.operator_codes, op.get<std::uint32_t>(tflite::Operator::opcode_index), "operator code");
    const Builtin* builtin = find_builtin(code);
    const Shape outputs = op.integers(tflite::Operator::outputs);
    Node node = builtin ? Node{.kind = std::string(builtin->kind), .spelling = operator_name(code)}
                        : unknown_op(operator_name(code));
    node.name = outputs.empty() ? node.spelling : tensor(outputs[0]).name;
    try {
      if (builtin) {
        read_builtin(node, *builtin, op);
      } else {
        file_.has_unknown_ops = true;
        connect(node, Builtin::moves, op.integers(tflite::Operator::inputs), outputs);
      }
    } catch (const Error&) {
      rethrow_within(node.label());
    }
    for (const Index id : outputs) define(id, node.outputs.emplace_back(model_.add_value()));
    model_.nodes.push_back(std::move(node));
  }

  void read_builtin(Node& node, const Builtin& builtin, const FlatTable& op) {
    const FlatTable options = op.table(tflite::Operator::builtin_options);
    Shape inputs = op.integers(tflite::Operator::inputs);
    if (builtin.code == BuiltinOperator::LSTM &&
        options.get<tflite::LSTMKernelType>(tflite::LSTMOptions::kernel_type) ==
            tflite::LSTMKernelType::BASIC) {
      node.kind = "tflite.BasicLstm";
    } else {
      node.attributes = read_options(builtin, options);
      inputs = reordered(inputs, builtin.input_order);
    }
    connect(node, builtin.quantized, inputs, op.integers(tflite::Operator::outputs));
    adjust(node, builtin.code, op);
  }

  static Shape reordered(const Shape& inputs, std::span<const int> order) {
    Shape picked = order.empty() ? inputs : Shape{};
    for (const int position : order)
      picked.push_back(position < std::ssize(inputs) ? inputs[position] : no_tensor);
    return picked;
  }

  void connect(Node& node, Builtin::Quantized quantized, const Shape& inputs, const Shape& outputs) {
    const auto encoding_of = [&](Index id) {
      const Encoding& declared = tensor(id).encoding;
      if (declared.is_quantized() && quantized == Builtin::refuses) {
        fail<UnsupportedError>(
            "quantised tensors are unsupported for this op, and '{}' is quantised {}; leave the op in float "
            "when converting the model",
            tensor(id).name, name_of(declared.type));
      }
      return quantized == Builtin::computes ? declared : Encoding{declared.type};
    };
    for (const Index id : inputs) {
      node.inputs.push_back(id == no_tensor ? no_value : value_of(id));
      node.quantizations.push_back(id == no_tensor ? Quantization{} : encoding_of(id).quantization);
    }
    for (const Index id : outputs) node.results.push_back(encoding_of(id));
  }

  /// Does what a row in the table of builtins cannot express.
  void adjust(Node& node, BuiltinOperator code, const FlatTable& op) {
    const FlatTable options = op.table(tflite::Operator::builtin_options);
    switch (code) {
      case BuiltinOperator::AVERAGE_POOL_2D:
      case BuiltinOperator::L2_POOL_2D:
      case BuiltinOperator::MAX_POOL_2D:
      case BuiltinOperator::PAD:
      case BuiltinOperator::PADV2:
      case BuiltinOperator::SPACE_TO_BATCH_ND:
        // TFLite never rescales here, even if the input's scale differs from the result's. It uses the
        // result's only to pad with zeros or to apply an activation.
        if (!node.inputs.empty() && !node.results.empty())
          node.quantizations[0] = node.results[0].quantization;
        break;
      case BuiltinOperator::RESHAPE:
        // If the second input is not a vector, the shape in the options applies.
        if (const Shape inputs = op.integers(tflite::Operator::inputs);
            inputs.size() == 2 && inputs[1] != no_tensor && tensor(inputs[1]).shape.size() != 1)
          node.inputs.pop_back();
        break;
      case BuiltinOperator::IF:
        add_branches(node, options.get<std::int32_t>(tflite::IfOptions::then_subgraph_index),
                     options.get<std::int32_t>(tflite::IfOptions::else_subgraph_index));
        break;
      case BuiltinOperator::WHILE:
        add_loop_body(node, options.get<std::int32_t>(tflite::WhileOptions::cond_subgraph_index),
                      options.get<std::int32_t>(tflite::WhileOptions::body_subgraph_index));
        break;
      default:
        if (node.kind == "tflite.Lstm") add_inner_scales(node, op.integers(tflite::Operator::intermediates));
    }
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

  static void require_every_input(const Node& node) {
    if (node.inputs.empty() || std::ranges::count(node.inputs, no_value) > 0)
      fail_damaged("an input of this op is missing, though none is optional");
  }

  /// The first input is the condition, and both branches take the others.
  void add_branches(Node& node, Index then_graph, Index else_graph) const {
    require_every_input(node);
    const std::size_t count = node.inputs.size() - 1;
    node.implicit_inputs = count;
    for (const auto& [attribute, graph] :
         {std::pair("then_branch", then_graph), std::pair("else_branch", else_graph)}) {
      Model branch;
      Values outputs = call(graph, branch, add_inputs(branch, count));
      node.attributes[attribute] = Subgraph{with_outputs(std::move(branch), std::move(outputs)), 1, count};
    }
  }

  /// Makes ONNX's Loop of a WHILE. The condition's graph is read twice: once before the loop, and once at the
  /// end of its body.
  void add_loop_body(Node& node, Index condition_graph, Index body_graph) const {
    require_every_input(node);
    constexpr std::size_t loop_inputs = 2;  // A Loop's first inputs are a count and a condition.
    const std::size_t count = node.inputs.size();
    const auto condition = [&](Model& model, const Values& state) {
      const Values results = call(condition_graph, model, state);
      if (results.empty()) fail_damaged("the subgraph of the loop's condition has no output");
      return results[0];
    };
    Model body;
    add_inputs(body, loop_inputs);
    Values outputs = call(body_graph, body, add_inputs(body, count));
    outputs.insert(outputs.begin(), condition(body, outputs));
    node.attributes["body"] =
        Subgraph{with_outputs(std::move(body), std::move(outputs)), loop_inputs + count, 0};
    node.inputs.insert(node.inputs.begin(), {no_value, condition(model_, node.inputs)});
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
  if (const auto version = root.get<std::uint32_t>(tflite::Model::version);
      version != tflite::schema_version) {
    fail<UnsupportedError>("version {} of TFLite's schema is unsupported; convert the model to version {}",
                           version, tflite::schema_version);
  }
  File parts{file, root.tables(tflite::Model::operator_codes), root.tables(tflite::Model::subgraphs),
             root.tables(tflite::Model::buffers)};
  Model model;
  TfliteReader main(parts, 0, model, 0);
  const std::vector<Port> inputs = main.ports(tflite::SubGraph::inputs);
  model.output_values = main.call(add_inputs(model, inputs.size()));
  model.inputs = inputs;
  model.outputs = main.ports(tflite::SubGraph::outputs);
  // Strings, resources and complex numbers mostly come with ops that are unknown too. Such a model is refused
  // later for those ops, whose list tells its user more.
  if (parts.type_refusal && !parts.has_unknown_ops) throw UnsupportedError(*parts.type_refusal);
  if (model.outputs.empty()) fail_without_outputs();
  return model;
}

}  // namespace anygpu::detail
