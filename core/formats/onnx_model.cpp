#include "formats/onnx_model.hpp"

#include <algorithm>
#include <map>

#include "formats/onnx_order.hpp"
#include "formats/onnx_ports.hpp"
#include "formats/onnx_schema.hpp"
#include "formats/protobuf.hpp"
#include "formats/reading.hpp"
#include "formats/scope.hpp"

namespace anygpu::detail {
namespace onnx {
namespace {

using Messages = std::vector<std::string_view>;

bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

/// Writers that fill in every attribute leave those that they do not mean empty.
bool is_left_blank(const Node& node, std::string_view name, const Attribute& value) {
  const bool has_no_default = node.kind == "Constant" || node.kind == "Slice" || node.kind == "Unsqueeze" ||
                              node.kind == "MeanVarianceNormalization" || name == "shape" ||
                              name == "equation" || (node.kind == "Pad" && name == "pads");
  const auto is_empty = [](const auto& held) {
    if constexpr (requires { held.empty(); }) return held.empty();
    return false;
  };
  return !has_no_default && std::visit(is_empty, value);
}

ConstantPtr value_of_constant_node(const Node& node) {
  for (const char* name : {"value", "sparse_value"}) {
    if (const auto* tensor = node.find<ConstantPtr>(name)) return *tensor;
  }
  if (const auto* value = node.find<float>("value_float")) return make_constant<float>({}, {*value});
  if (const auto* value = node.find<Index>("value_int")) return make_constant<Index>({}, {*value});
  if (const auto* list = node.find<std::vector<float>>("value_floats"))
    return make_constant({std::ssize(*list)}, *list);
  if (const auto* list = node.find<Shape>("value_ints")) return make_constant({std::ssize(*list)}, *list);
  const bool is_text = node.attributes.contains("value_string") || node.attributes.contains("value_strings");
  fail<UnsupportedError>("a constant {} is unsupported; it must hold numbers",
                         is_text ? "of the type string" : "without a value");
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
  if (*version < 1) fail<ModelError>("the model is damaged: it names ONNX operator set {}", *version);
  return saturating_cast<int>(*version);
}

std::string qualified(std::string_view domain, std::string_view name, std::string_view overload) {
  return fmt::format("{}{}{}{}{}", is_standard_domain(domain) ? "" : domain,
                     is_standard_domain(domain) ? "" : ".", name, overload.empty() ? "" : ":", overload);
}

Node node_of_kind(const std::string& op) {
  constexpr std::string_view microsoft = "com.microsoft.";
  // These came before the standard had them, or had them for 4- and 16-bit integers.
  for (const std::string_view kind :
       {"QuantizeLinear", "DequantizeLinear", "GridSample", "Trilu", "GatherND"}) {
    if (op.starts_with(microsoft) && std::string_view(op).substr(microsoft.size()) == kind)
      return {.kind = std::string(kind), .spelling = op};
  }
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
    read_graph(graph, scope, {opset_among(imports_, newest_opset)});
    model.shortcomings = std::move(shortcomings_);
    model.warnings = std::move(warnings_);
    for (const Port& port : model.inputs) {
      if (!port.type && model.shortcomings.empty())
        fail<ModelError>("the input '{}' has no element type, which ONNX requires of a model's inputs",
                         port.name);
    }
    if (highest_opset_ > newest_opset) {
      model.warnings.push_back(
          fmt::format("the model uses ONNX operator set {}, and anygpu knows them up to {}; its ops run as "
                      "they are defined there",
                      highest_opset_, newest_opset));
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

  /// A value of a type that anygpu lacks. That matters only if something uses it.
  struct Unusable {
    ValueId value;
    std::string reason;
    std::string place;
  };

  int opset_among(const Messages& imports, int fallback) {
    const int opset = find_opset(imports).value_or(fallback);
    highest_opset_ = std::max(highest_opset_, opset);
    return opset;
  }

  template <class Read>
  void define_constant(Scope& scope, std::string_view name, const std::string& place, Read read) {
    try {
      scope.define(name, read());
    } catch (const UnsupportedError& error) {
      unusable_[&scope.model()].push_back({scope.define(name), error.what(), place});
    } catch (const Error&) {
      rethrow_within(place);
    }
  }

  /// Of two with one name, the later counts, as ONNX Runtime says it does. It does so only for small ones.
  void read_initializers(std::string_view graph, Scope& scope) {
    std::map<std::string_view, std::string_view> chosen;
    const auto define_each = [&](GraphProto list, auto name_of, auto read) {
      const Messages messages = repeated_field(graph, list);
      for (auto message = messages.rbegin(); message != messages.rend(); ++message) {
        const std::string_view name = name_of(*message);
        const auto [entry, is_new] = chosen.try_emplace(name, *message);
        if (is_new)
          define_constant(scope, name, fmt::format("tensor '{}'", name),
                          [&] { return read(*message, source_); });
        if (!is_new && entry->second != *message && warnings_.empty())
          warnings_.push_back(fmt::format(
              "the model has two different initializers named '{}'; the later one is used", name));
      }
    };
    const auto tensor_name = [](std::string_view tensor) { return bytes_field(tensor, TensorProto::name); };
    define_each(GraphProto::initializer, tensor_name, read_onnx_tensor);
    define_each(
        GraphProto::sparse_initializer,
        [&](std::string_view sparse) { return tensor_name(bytes_field(sparse, SparseTensorProto::values)); },
        read_onnx_sparse_tensor);
  }

  void read_inputs(std::string_view graph, Scope& scope) {
    Model& model = scope.model();
    const auto weights = static_cast<ValueId>(model.constants.size());
    for (const std::string_view message : repeated_field(graph, GraphProto::input)) {
      auto [port, is_optional, refusal] = read_onnx_port(message);
      if (scope.contains(port.name) && scope.look_up(port.name) < weights) {
        if (scope.depth() == 0 && !refusal) scope.make_overridable(port);
        continue;
      }
      const ValueId value = scope.define(port.name);
      if (refusal) unusable_[&model].push_back({value, *refusal, fmt::format("input '{}'", port.name)});
      if (is_optional) model.optional_ports.insert(port.name);
      model.input_values.push_back(value);
      model.inputs.push_back(std::move(port));
    }
  }

  void read_graph(std::string_view graph, Scope& scope, const Setting& setting) {
    Model& model = scope.model();
    read_initializers(graph, scope);
    read_inputs(graph, scope);
    for (const std::string_view message : in_dependency_order(repeated_field(graph, GraphProto::node)))
      read_node(message, scope, setting);
    for (const std::string_view message : repeated_field(graph, GraphProto::output)) {
      const auto [port, is_optional, refusal] = read_onnx_port(message);
      if (refusal) shortcomings_.try_emplace(*refusal, fmt::format("output '{}'", port.name));
      model.outputs.push_back(port);
      model.output_values.push_back(scope.look_up(port.name));
      if (model.output_values.back() == no_value)
        fail<ModelError>(
            "the output '{}' has no value: it is an optional input that the function's caller left out",
            port.name);
    }
    if (model.outputs.empty()) fail_without_outputs();
    settle_unusable(model, scope.depth() == 0);
  }

  void settle_unusable(Model& model, bool is_main) {
    const auto found = unusable_.extract(&model);
    if (!found) return;
    const std::vector<int> uses = model.use_counts();
    for (const auto& [value, reason, place] : found.mapped()) {
      if (uses[value] > 0) shortcomings_.insert_or_assign(reason, place);
      const auto input = std::ranges::find(model.input_values, value);
      if (uses[value] > 0 || !is_main || input == model.input_values.end()) continue;
      model.inputs.erase(model.inputs.begin() + (input - model.input_values.begin()));
      model.input_values.erase(input);
    }
  }

  /// The oldest files do not state it.
  static AttributeType type_of(std::string_view attribute) {
    if (const Index type = integer_field(attribute, AttributeProto::type); type != 0)
      return std::in_range<std::uint8_t>(type) ? static_cast<AttributeType>(type) : AttributeType::UNDEFINED;
    // The fields for the first eight types follow the name, in their order.
    for (protozero::pbf_reader fields(attribute.data(), attribute.size()); fields.next(); fields.skip()) {
      if (fields.tag() >= static_cast<int>(AttributeProto::f) &&
          fields.tag() <= static_cast<int>(AttributeProto::strings))
        return static_cast<AttributeType>(fields.tag() - 1);
    }
    return AttributeType::INTS;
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
    switch (type_of(message)) {
      case AttributeType::FLOAT: return real;
      case AttributeType::INT: return integer_field(message, AttributeProto::i);
      case AttributeType::STRING: return std::string(bytes_field(message, AttributeProto::s));
      case AttributeType::TENSOR: return read_onnx_tensor(bytes_field(message, AttributeProto::t), source_);
      case AttributeType::SPARSE_TENSOR:
        return read_onnx_sparse_tensor(bytes_field(message, AttributeProto::sparse_tensor), source_);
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
    if (name.starts_with("__")) return;  // ONNX leaves such names to tools.
    try {
      Attribute value = read_attribute(message, node, scope, setting);
      if (!is_left_blank(node, name, value)) node.attributes[std::string(name)] = std::move(value);
    } catch (const UnsupportedError& error) {
      if (node.kind == "Constant" || type_of(message) == AttributeType::GRAPH) throw;
      if (!node.kind.starts_with("unknown.")) shortcomings_.try_emplace(error.what(), node.label());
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
    setting.opset = opset_among(repeated_field(function, FunctionProto::opset_import), setting.opset);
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
      const auto add_attributes = [&] {
        for (const auto& [key, attribute] : attributes) add_attribute(key, attribute, node, scope, setting);
      };
      if (node.kind == "Constant" && outputs.size() == 1) {
        return define_constant(scope, outputs[0], fmt::format("tensor '{}'", outputs[0]), [&] {
          add_attributes();
          return value_of_constant_node(node);
        });
      }
      add_attributes();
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
  int highest_opset_ = 0;
  std::map<const Model*, std::vector<Unusable>> unusable_;
  std::map<std::string, std::string> shortcomings_;
  std::vector<std::string> warnings_;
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
