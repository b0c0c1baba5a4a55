#include "formats/onnx_model.hpp"

#include <map>

#include "formats/onnx_order.hpp"
#include "formats/onnx_schema.hpp"
#include "formats/protobuf.hpp"
#include "formats/reading.hpp"
#include "formats/scope.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace onnx {
namespace {

using Messages = std::vector<std::string_view>;

bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

Dimension read_dimension(std::string_view message) {
  Dimension dimension(std::string(bytes_field(message, TensorShapeProto_Dimension::dim_param)));
  for (Fields fields(message); fields.next();) {
    // Some exporters write -1 for an axis of any size.
    if (Index size = 0; fields.read(TensorShapeProto_Dimension::dim_value, size) && size >= 0)
      dimension.size = size;
  }
  return dimension;
}

/// Names what a TypeProto describes, given that it is not a tensor.
std::string_view other_than_tensor(std::string_view type) {
  constexpr std::pair<TypeProto, std::string_view> kinds[] = {
      {TypeProto::sequence_type, "sequences"},
      {TypeProto::map_type, "maps"},
      {TypeProto::opaque_type, "opaque values"},
      {TypeProto::sparse_tensor_type, "sparse tensors"},
      {TypeProto::optional_type, "optionals"}};
  for (const auto& [field, name] : kinds) {
    if (!repeated_field(type, field).empty()) return name;
  }
  return "values of an unknown kind";
}

Port read_port(std::string_view role, std::string_view message) {
  Port port{.name = std::string(bytes_field(message, ValueInfoProto::name))};
  std::string_view type = bytes_field(message, ValueInfoProto::type);
  port.is_sequence = !repeated_field(type, TypeProto::sequence_type).empty();
  if (port.is_sequence)
    type = bytes_field(bytes_field(type, TypeProto::sequence_type), TypeProto_Sequence::elem_type);
  try {
    if (!type.empty() && repeated_field(type, TypeProto::tensor_type).empty()) {
      fail<UnsupportedError>(
          "{}{} are unsupported; an input or output must be a tensor or a sequence of tensors",
          port.is_sequence ? "sequences of " : "", other_than_tensor(type));
    }
    for (Fields fields(bytes_field(type, TypeProto::tensor_type)); fields.next();) {
      if (Index code = 0; fields.read(TypeProto_Tensor::elem_type, code) && code != 0)
        port.type = from_onnx_type(code);
      if (std::string_view shape; fields.read(TypeProto_Tensor::shape, shape)) {
        port.shape.emplace();
        for (const std::string_view axis : repeated_field(shape, TensorShapeProto::dim))
          port.shape->push_back(read_dimension(axis));
      }
    }
  } catch (const Error&) {
    rethrow_within(fmt::format("{} '{}'", role, port.name));
  }
  return port;
}

/// Whether this is one of the supported ops that have a tensor or a graph as an attribute.
bool needs_tensor_or_graph(std::string_view kind) {
  return kind == "Constant" || kind == "ConstantOfShape" || kind == "If" || kind == "Loop";
}

ConstantPtr value_of_constant_node(const Node& node) {
  if (const auto* tensor = node.find<ConstantPtr>("value")) return *tensor;
  if (const auto* value = node.find<float>("value_float")) return make_constant<float>({}, {*value});
  if (const auto* value = node.find<Index>("value_int")) return make_constant<Index>({}, {*value});
  if (const auto* list = node.find<std::vector<float>>("value_floats"))
    return make_constant({std::ssize(*list)}, *list);
  if (const auto* list = node.find<Shape>("value_ints")) return make_constant({std::ssize(*list)}, *list);
  const bool is_text = node.attributes.contains("value_string") || node.attributes.contains("value_strings");
  fail<UnsupportedError>("a constant {} is unsupported; it must hold a dense tensor of numbers",
                         is_text                                    ? "of the type string"
                         : node.attributes.contains("sparse_value") ? "that is a sparse tensor"
                                                                    : "without a value");
}

/// The version of the standard operator set among these imports. A merged model may list several, and then
/// the highest counts.
std::optional<int> find_opset(const Messages& imports) {
  std::optional<Index> version;
  for (const std::string_view import : imports) {
    if (is_standard_domain(bytes_field(import, OperatorSetIdProto::domain)))
      version = std::max(version, std::optional(integer_field(import, OperatorSetIdProto::version)));
  }
  if (!version) return std::nullopt;
  if (*version < 1 || *version > newest_opset) {
    fail<UnsupportedError>(
        "ONNX operator set {} is unsupported; export the model with operator set {} or an earlier one",
        *version, newest_opset);
  }
  return static_cast<int>(*version);
}

std::string qualified(std::string_view domain, std::string_view name, std::string_view overload) {
  return fmt::format("{}{}{}{}{}", is_standard_domain(domain) ? "" : domain,
                     is_standard_domain(domain) ? "" : ".", name, overload.empty() ? "" : ":", overload);
}

Node node_of_kind(const std::string& op) {
  constexpr std::string_view microsoft = "com.microsoft.";
  // These came before the standard ones took 4- and 16-bit integers.
  if (op == "com.microsoft.QuantizeLinear" || op == "com.microsoft.DequantizeLinear")
    return {.kind = op.substr(microsoft.size()), .spelling = op};
  // An op of another domain must not pass for one of anygpu's own kinds, such as "armnn.Pad".
  return op.starts_with(microsoft) || op.find('.') == std::string::npos ? Node{op} : unknown_op(op);
}

Metadata read_metadata(std::string_view model) {
  Metadata metadata;
  for (const std::string_view entry : repeated_field(model, ModelProto::metadata_props)) {
    metadata[std::string(bytes_field(entry, StringStringEntryProto::key))] = {
        std::string(bytes_field(entry, StringStringEntryProto::value))};
  }
  return metadata;
}

class ModelReader {
 public:
  ModelReader(OnnxSource& source, std::string_view model)
      : source_(source), imports_(repeated_field(model, ModelProto::opset_import)) {
    if (imports_.empty())
      fail<ModelError>("the ONNX model names no operator set, so it is probably truncated or damaged");
    for (const std::string_view function : repeated_field(model, ModelProto::functions)) {
      functions_[qualified(bytes_field(function, FunctionProto::domain),
                           bytes_field(function, FunctionProto::name),
                           bytes_field(function, FunctionProto::overload))] = function;
    }
  }

  Model read(std::string_view graph) {
    Model model;
    Scope scope(model, nullptr, 0);
    read_graph(graph, scope, {find_opset(imports_).value_or(newest_opset)});
    for (const Port& port : model.inputs) {
      if (!port.type)
        fail<ModelError>("the input '{}' has no element type, which ONNX requires of a model's inputs",
                         port.name);
    }
    return model;
  }

 private:
  /// What differs inside a function: its operator set, a prefix for its nodes' names, and the AttributeProtos
  /// that its caller passed.
  struct Setting {
    int opset;
    std::string prefix;
    std::map<std::string_view, std::string_view> arguments;
  };

  void read_graph(std::string_view graph, Scope& scope, const Setting& setting) {
    Model& model = scope.model();
    if (!repeated_field(graph, GraphProto::sparse_initializer).empty())
      fail<UnsupportedError>("sparse initializers are unsupported; export the model with dense weights");
    for (const std::string_view message : repeated_field(graph, GraphProto::initializer)) {
      auto [name, constant] = read_onnx_tensor(message, source_);
      scope.define(name, std::move(constant));
    }
    for (const std::string_view message : repeated_field(graph, GraphProto::input)) {
      Port port = read_port("input", message);
      // Older files list their weights among the inputs.
      if (scope.contains(port.name) && model.constants[scope.look_up(port.name)]) continue;
      model.input_values.push_back(scope.define(port.name));
      model.inputs.push_back(std::move(port));
    }
    for (const std::string_view message : in_dependency_order(repeated_field(graph, GraphProto::node)))
      read_node(message, scope, setting);
    for (const std::string_view message : repeated_field(graph, GraphProto::output)) {
      model.outputs.push_back(read_port("output", message));
      model.output_values.push_back(scope.look_up(model.outputs.back().name));
      if (model.output_values.back() == no_value)
        fail<ModelError>(
            "the output '{}' has no value: it is an optional input that the function's caller left out",
            model.outputs.back().name);
    }
    if (model.outputs.empty()) fail_without_outputs();
  }

  /// Returns std::monostate for a kind of value that no supported op takes.
  Attribute read_attribute(std::string_view message, Node& node, Scope& scope, const Setting& setting) {
    float real = 0;
    Shape integers;
    std::vector<float> reals;
    Messages strings;
    for (Fields fields(message); fields.next();) {
      fields.read(AttributeProto::f, real);
      fields.append(AttributeProto::floats, reals);
      fields.append(AttributeProto::ints, integers);
      fields.append(AttributeProto::strings, strings);
    }
    const Index type = integer_field(message, AttributeProto::type);
    switch (std::in_range<std::uint8_t>(type) ? static_cast<AttributeType>(type) : AttributeType::UNDEFINED) {
      case AttributeType::FLOAT: return real;
      case AttributeType::INT: return integer_field(message, AttributeProto::i);
      case AttributeType::STRING: return std::string(bytes_field(message, AttributeProto::s));
      case AttributeType::TENSOR:
        return read_onnx_tensor(bytes_field(message, AttributeProto::t), source_).constant;
      case AttributeType::GRAPH: {
        Model body;
        Scope inner(body, &scope, scope.depth() + 1);
        read_graph(bytes_field(message, AttributeProto::g), inner, setting);
        return inner.close(node);
      }
      case AttributeType::FLOATS: return reals;
      case AttributeType::INTS: return integers;
      case AttributeType::STRINGS: return std::vector<std::string>(strings.begin(), strings.end());
      default: return {};
    }
  }

  void add_attribute(std::string_view name, std::string_view message, Node& node, Scope& scope,
                     const Setting& setting) {
    Attribute& attribute = node.attributes[std::string(name)];
    try {
      attribute = read_attribute(message, node, scope, setting);
    } catch (const UnsupportedError&) {
      // Any other op with such an attribute is refused later, when all the unknown ops can be listed.
      if (needs_tensor_or_graph(node.kind) || nodes_read_ > max_nodes) throw;
    }
  }

  /// A node's AttributeProtos by name. One that refers to an attribute of the enclosing function is replaced
  /// by that attribute, or is left out if the function was not given it.
  static std::map<std::string_view, std::string_view> attributes_of(std::string_view node,
                                                                    const Setting& setting) {
    std::map<std::string_view, std::string_view> attributes;
    for (const std::string_view message : repeated_field(node, NodeProto::attribute)) {
      const std::string_view reference = bytes_field(message, AttributeProto::ref_attr_name);
      if (!reference.empty() && !setting.arguments.contains(reference)) continue;
      attributes[bytes_field(message, AttributeProto::name)] =
          reference.empty() ? message : setting.arguments.at(reference);
    }
    return attributes;
  }

  void inline_function(std::string_view function, const Node& call, const Messages& outputs, Scope& scope,
                       Setting setting) {
    Scope local(scope.model(), nullptr, scope.depth() + 1);
    const Messages parameters = repeated_field(function, FunctionProto::input);
    const Messages results = repeated_field(function, FunctionProto::output);
    if (call.inputs.size() > parameters.size() || outputs.size() > results.size()) {
      fail<ModelError>("the function has {} inputs and {} outputs, but this call has {} and {}",
                       parameters.size(), results.size(), call.inputs.size(), outputs.size());
    }
    for (std::size_t i = 0; i < parameters.size(); ++i)
      local.alias(parameters[i], i < call.inputs.size() ? call.inputs[i] : no_value);
    for (const std::string_view fallback : repeated_field(function, FunctionProto::attribute_proto))
      setting.arguments.try_emplace(bytes_field(fallback, AttributeProto::name), fallback);
    setting.opset = find_opset(repeated_field(function, FunctionProto::opset_import)).value_or(setting.opset);
    for (const std::string_view message : repeated_field(function, FunctionProto::node))
      read_node(message, local, setting);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].empty()) scope.alias(outputs[i], local.look_up(results[i]));
    }
  }

  void read_node(std::string_view message, Scope& scope, const Setting& setting) {
    const Messages outputs = repeated_field(message, NodeProto::output);
    const std::string_view name = bytes_field(message, NodeProto::name);
    const std::string op =
        qualified(bytes_field(message, NodeProto::domain), bytes_field(message, NodeProto::op_type),
                  bytes_field(message, NodeProto::overload));
    Node node = node_of_kind(op);
    node.name = setting.prefix + std::string(name.empty() && !outputs.empty() ? outputs[0] : name);
    node.opset = setting.opset;
    try {
      if (++nodes_read_ > max_nodes)
        fail<UnsupportedError>(
            "the model is too large: it may have at most {} nodes once its functions are inlined", max_nodes);
      for (const std::string_view input : repeated_field(message, NodeProto::input))
        node.inputs.push_back(input.empty() ? no_value : scope.look_up(input));
      auto attributes = attributes_of(message, setting);
      if (const auto function = functions_.find(op); function != functions_.end()) {
        return inline_function(function->second, node, outputs, scope,
                               {setting.opset, node.name + '/', std::move(attributes)});
      }
      for (const auto& [key, attribute] : attributes) add_attribute(key, attribute, node, scope, setting);
      if (node.kind == "Constant" && outputs.size() == 1) {
        scope.define(outputs[0], value_of_constant_node(node));
        return;
      }
      for (const std::string_view output : outputs)
        node.outputs.push_back(output.empty() ? no_value : scope.define(output));
    } catch (const Error&) {
      rethrow_within(node.label());
    }
    scope.model().nodes.push_back(std::move(node));
  }

  OnnxSource& source_;
  Messages imports_;
  std::map<std::string, std::string_view> functions_;
  std::size_t nodes_read_ = 0;
};

}  // namespace
}  // namespace onnx

Model read_onnx_model(OnnxSource source) {
  const std::string_view bytes = source.bytes.text();
  // ONNX has no magic number, but writers put the IR version first.
  const bool starts_like_onnx = starts_with_integer_field(bytes, onnx::ModelProto::ir_version);
  try {
    const onnx::Messages graphs = repeated_field(bytes, onnx::ModelProto::graph);
    if (!graphs.empty()) {
      Model model = onnx::ModelReader(source, bytes).read(graphs.back());
      model.read_metadata = [metadata = onnx::read_metadata(bytes)] { return metadata; };
      return model;
    }
    if (starts_like_onnx)
      fail<ModelError>(
          "the file holds no graph: it is a truncated or damaged ONNX model, or another protobuf message, "
          "such as a tensor");
  } catch (const protozero::exception&) {
    if (starts_like_onnx) {
      fail<ModelError>("the ONNX model is truncated or damaged ({} bytes); download or export it again",
                       bytes.size());
    }
  }
  fail<ModelError>("expected an ONNX, GGUF, TFLite, RTen or oneDNN Graph model, found {}",
                   describe_foreign(bytes));
}

}  // namespace anygpu::detail
