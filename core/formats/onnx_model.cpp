#include "formats/onnx_model.hpp"

#include <map>

#include "base/fail.hpp"
#include "formats/protobuf.hpp"
#include "formats/scope.hpp"
#include "graph/onnx_types.hpp"

// Field numbers are those of onnx.proto.
namespace anygpu::detail {
namespace {

using Messages = std::vector<std::string_view>;

bool is_standard_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

Messages fields_numbered(std::uint32_t number, std::string_view message) {
  Messages values;
  for (Fields fields(message); fields.next();) fields.append(number, values);
  return values;
}

std::string_view field_numbered(std::uint32_t number, std::string_view message) {
  const Messages values = fields_numbered(number, message);
  return values.empty() ? std::string_view() : values.back();
}

Dimension read_dimension(std::string_view message) {
  Dimension dimension(std::string(field_numbered(2, message)));
  for (Fields fields(message); fields.next();) {
    // Some exporters write -1 for an axis of any size.
    if (Index size = 0; fields.read(1, size) && size >= 0) dimension.size = size;
  }
  return dimension;
}

Port read_port(std::string_view role, std::string_view message) {
  Port port{.name = std::string(field_numbered(1, message))};
  std::string_view type = field_numbered(2, message);
  port.is_sequence = !fields_numbered(4, type).empty();
  if (port.is_sequence) type = field_numbered(1, field_numbered(4, type));
  try {
    if (!type.empty() && fields_numbered(1, type).empty()) {
      fail<UnsupportedError>(
          "expected a tensor or a sequence of them, found a map, an optional or a sparse tensor");
    }
    for (Fields fields(field_numbered(1, type)); fields.next();) {
      if (Index code = 0; fields.read(1, code) && code != 0) port.type = from_onnx_type(code);
      if (std::string_view shape; fields.read(2, shape)) {
        port.shape.emplace();
        for (const std::string_view axis : fields_numbered(1, shape))
          port.shape->push_back(read_dimension(axis));
      }
    }
  } catch (const Error&) {
    rethrow_within(fmt::format("{} '{}'", role, port.name));
  }
  return port;
}

ConstantPtr value_of_constant_node(const Node& node) {
  if (const auto* tensor = node.find<ConstantPtr>("value")) return *tensor;
  if (const auto* value = node.find<float>("value_float")) return make_constant<float>({}, {*value});
  if (const auto* value = node.find<Index>("value_int")) return make_constant<Index>({}, {*value});
  if (const auto* list = node.find<std::vector<float>>("value_floats"))
    return make_constant({std::ssize(*list)}, *list);
  if (const auto* list = node.find<Shape>("value_ints")) return make_constant({std::ssize(*list)}, *list);
  fail<UnsupportedError>("expected a dense numeric value, found none");
}

/// The version of the standard operator set among these imports.
std::optional<int> find_opset(const Messages& imports) {
  for (const std::string_view import : imports) {
    if (!is_standard_domain(field_numbered(1, import))) continue;
    Index version = 0;
    for (Fields fields(import); fields.next();) fields.read(2, version);
    if (version < 1 || version > newest_opset) {
      fail<UnsupportedError>("expected an operator set from 1 to {}, found {}", newest_opset, version);
    }
    return static_cast<int>(version);
  }
  return std::nullopt;
}

std::string qualified(std::string_view domain, std::string_view name, std::string_view overload) {
  return fmt::format("{}{}{}{}{}", is_standard_domain(domain) ? "" : domain,
                     is_standard_domain(domain) ? "" : ".", name, overload.empty() ? "" : ":", overload);
}

class ModelReader {
 public:
  ModelReader(OnnxSource& source, std::string_view model)
      : source_(source), imports_(fields_numbered(8, model)) {
    if (imports_.empty())
      fail<ModelError>(
          "expected an ONNX model that names its operator set, found none; the file may be truncated");
    for (const std::string_view function : fields_numbered(25, model)) {
      functions_[qualified(field_numbered(10, function), field_numbered(1, function),
                           field_numbered(13, function))] = function;
    }
  }

  Model read(std::string_view graph) {
    Model model;
    Scope scope(model, nullptr, 0);
    read_graph(graph, scope, {find_opset(imports_).value_or(newest_opset)});
    for (const Port& port : model.inputs) {
      if (!port.type) fail<ModelError>("expected a type for the input '{}', found none", port.name);
    }
    return model;
  }

 private:
  /// What differs inside a function: its operator set, a prefix for its nodes' names, and its attributes'
  /// messages.
  struct Setting {
    int opset;
    std::string prefix;
    std::map<std::string_view, std::string_view> arguments;
  };

  void read_graph(std::string_view graph, Scope& scope, const Setting& setting) {
    Model& model = scope.model();
    if (!fields_numbered(15, graph).empty())
      fail<UnsupportedError>("expected dense weights, found sparse ones");
    for (const std::string_view message : fields_numbered(5, graph)) {
      auto [name, constant] = read_onnx_tensor(message, source_);
      scope.define(name, std::move(constant));
    }
    for (const std::string_view message : fields_numbered(11, graph)) {
      Port port = read_port("input", message);
      // Older files list their weights among the inputs.
      if (scope.contains(port.name) && model.constants[scope.look_up(port.name)]) continue;
      model.input_values.push_back(scope.define(port.name));
      model.inputs.push_back(std::move(port));
    }
    for (const std::string_view message : fields_numbered(1, graph)) read_node(message, scope, setting);
    for (const std::string_view message : fields_numbered(12, graph)) {
      model.outputs.push_back(read_port("output", message));
      model.output_values.push_back(scope.look_up(model.outputs.back().name));
      if (model.output_values.back() == no_value)
        fail<ModelError>("expected a value for '{}', found none", model.outputs.back().name);
    }
    if (model.outputs.empty()) fail<ModelError>("expected a graph with outputs, found none");
  }

  Attribute read_attribute(std::string_view message, Node& node, Scope& scope, const Setting& setting) {
    Index kind = 0;
    Index integer = 0;
    float real = 0;
    Shape integers;
    std::vector<float> reals;
    Messages strings;
    for (Fields fields(message); fields.next();) {
      fields.read(2, real);
      fields.read(3, integer);
      fields.append(7, reals);
      fields.append(8, integers);
      fields.append(9, strings);
      fields.read(20, kind);
    }
    switch (kind) {
      case 1: return real;
      case 2: return integer;
      case 3: return std::string(field_numbered(4, message));
      case 4: return read_onnx_tensor(field_numbered(5, message), source_).constant;
      case 5: {
        Model body;
        Scope inner(body, &scope, scope.depth() + 1);
        read_graph(field_numbered(6, message), inner, setting);
        return inner.close(node);
      }
      case 6: return reals;
      case 7: return integers;
      case 8: return std::vector<std::string>(strings.begin(), strings.end());
      default: return {};
    }
  }

  /// A node's attributes by name. Those that refer to a function's attribute become that one, or are left
  /// out.
  static std::map<std::string_view, std::string_view> attributes_of(std::string_view node,
                                                                    const Setting& setting) {
    std::map<std::string_view, std::string_view> attributes;
    for (const std::string_view message : fields_numbered(5, node)) {
      const std::string_view reference = field_numbered(21, message);
      if (!reference.empty() && !setting.arguments.contains(reference)) continue;
      attributes[field_numbered(1, message)] = reference.empty() ? message : setting.arguments.at(reference);
    }
    return attributes;
  }

  void inline_function(std::string_view function, const Node& call, const Messages& outputs, Scope& scope,
                       Setting setting) {
    Scope local(scope.model(), nullptr, scope.depth() + 1);
    const Messages parameters = fields_numbered(4, function);
    const Messages results = fields_numbered(5, function);
    if (call.inputs.size() > parameters.size() || outputs.size() > results.size()) {
      fail<ModelError>("expected at most {} inputs and {} outputs, found {} and {}", parameters.size(),
                       results.size(), call.inputs.size(), outputs.size());
    }
    for (std::size_t i = 0; i < parameters.size(); ++i)
      local.alias(parameters[i], i < call.inputs.size() ? call.inputs[i] : no_value);
    for (const std::string_view fallback : fields_numbered(11, function))
      setting.arguments.try_emplace(field_numbered(1, fallback), fallback);
    setting.opset = find_opset(fields_numbered(9, function)).value_or(setting.opset);
    for (const std::string_view message : fields_numbered(7, function)) read_node(message, local, setting);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].empty()) scope.alias(outputs[i], local.look_up(results[i]));
    }
  }

  void read_node(std::string_view message, Scope& scope, const Setting& setting) {
    const Messages outputs = fields_numbered(2, message);
    const std::string_view name = field_numbered(3, message);
    Node node{
        .kind = qualified(field_numbered(7, message), field_numbered(4, message), field_numbered(8, message)),
        .name = setting.prefix + std::string(name.empty() && !outputs.empty() ? outputs[0] : name),
        .opset = setting.opset};
    try {
      if (++nodes_read_ > max_nodes)
        fail<UnsupportedError>("expected at most {} nodes, found more", max_nodes);
      for (const std::string_view input : fields_numbered(1, message))
        node.inputs.push_back(input.empty() ? no_value : scope.look_up(input));
      auto attributes = attributes_of(message, setting);
      if (const auto function = functions_.find(node.kind); function != functions_.end()) {
        return inline_function(function->second, node, outputs, scope,
                               {setting.opset, node.name + '/', std::move(attributes)});
      }
      for (const auto& [key, attribute] : attributes)
        node.attributes[std::string(key)] = read_attribute(attribute, node, scope, setting);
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

Model read_onnx_model(OnnxSource source) {
  const std::string_view bytes = source.bytes.text();
  // ONNX has no magic number, but writers put field 1, the IR version, first.
  const bool starts_like_onnx = bytes.starts_with('\x08');
  try {
    const Messages graphs = fields_numbered(7, bytes);
    if (!graphs.empty()) return ModelReader(source, bytes).read(graphs.back());
    if (starts_like_onnx) fail<ModelError>("expected an ONNX model, found a protobuf message with no graph");
  } catch (const protozero::exception&) {
    if (starts_like_onnx) {
      fail<ModelError>("expected a whole ONNX model, found a truncated or damaged one of {} bytes",
                       bytes.size());
    }
  }
  fail<ModelError>("expected an ONNX, TFLite, RTen or oneDNN Graph model, found {}", describe_foreign(bytes));
}

}  // namespace anygpu::detail
