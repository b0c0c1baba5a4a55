#include "formats/onnx_model.hpp"

#include <unordered_map>

#include "base/fail.hpp"
#include "formats/protobuf.hpp"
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
  const std::string_view type = field_numbered(2, message);
  try {
    if (!type.empty() && fields_numbered(1, type).empty()) {
      fail<UnsupportedError>("expected a tensor, found a sequence, map or optional");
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

class GraphReader {
 public:
  GraphReader(OnnxSource& source, int opset) : source_(source), opset_(opset) {}

  Model read(std::string_view graph) {
    if (!fields_numbered(15, graph).empty())
      fail<UnsupportedError>("expected dense weights, found sparse ones");
    for (const std::string_view message : fields_numbered(5, graph)) {
      auto [name, constant] = read_onnx_tensor(message, source_);
      define(name, std::move(constant));
    }
    for (const std::string_view message : fields_numbered(11, graph)) read_input(message);
    for (const std::string_view message : fields_numbered(1, graph)) read_node(message);
    for (const std::string_view message : fields_numbered(12, graph)) {
      model_.outputs.push_back(read_port("output", message));
      model_.output_values.push_back(look_up(model_.outputs.back().name));
    }
    if (model_.outputs.empty()) fail<ModelError>("expected a graph with outputs, found none");
    return std::move(model_);
  }

 private:
  ValueId define(std::string_view name, ConstantPtr constant = nullptr) {
    const ValueId value = model_.add_value(std::move(constant));
    if (!values_.emplace(name, value).second)
      fail<ModelError>("expected one definition of '{}', found two", name);
    return value;
  }

  ValueId look_up(std::string_view name) const {
    const auto entry = values_.find(std::string(name));
    if (entry == values_.end()) {
      fail<ModelError>("expected an input, a weight or an earlier node to define '{}', found none", name);
    }
    return entry->second;
  }

  void read_input(std::string_view message) {
    Port port = read_port("input", message);
    // Older files list their weights among the inputs.
    if (values_.contains(port.name) && model_.constants[look_up(port.name)]) return;
    if (!port.type) fail<ModelError>("expected a type for the input '{}', found none", port.name);
    model_.input_values.push_back(define(port.name));
    model_.inputs.push_back(std::move(port));
  }

  Attribute read_attribute(std::string_view message) {
    Index kind = 0;
    Index integer = 0;
    float real = 0;
    Shape integers;
    std::vector<float> reals;
    for (Fields fields(message); fields.next();) {
      fields.read(2, real);
      fields.read(3, integer);
      fields.append(7, reals);
      fields.append(8, integers);
      fields.read(20, kind);
    }
    switch (kind) {
      case 1: return real;
      case 2: return integer;
      case 3: return std::string(field_numbered(4, message));
      case 4: return read_onnx_tensor(field_numbered(5, message), source_).constant;
      case 6: return reals;
      case 7: return integers;
      default: return {};
    }
  }

  void read_node(std::string_view message) {
    Node node{.kind = std::string(field_numbered(4, message)),
              .name = std::string(field_numbered(3, message)),
              .opset = opset_};
    if (const std::string_view domain = field_numbered(7, message); !is_standard_domain(domain)) {
      node.kind = fmt::format("{}.{}", domain, node.kind);
    }
    const Messages outputs = fields_numbered(2, message);
    if (node.name.empty() && !outputs.empty()) node.name = outputs[0];
    try {
      for (const std::string_view attribute : fields_numbered(5, message)) {
        node.attributes[std::string(field_numbered(1, attribute))] = read_attribute(attribute);
      }
      if (node.kind == "Constant" && outputs.size() == 1) {
        define(outputs[0], value_of_constant_node(node));
        return;
      }
      for (const std::string_view name : fields_numbered(1, message)) {
        node.inputs.push_back(name.empty() ? no_value : look_up(name));
      }
      for (const std::string_view name : outputs)
        node.outputs.push_back(name.empty() ? no_value : define(name));
    } catch (const Error&) {
      rethrow_within(node.label());
    }
    model_.nodes.push_back(std::move(node));
  }

  OnnxSource& source_;
  int opset_;
  Model model_;
  std::unordered_map<std::string, ValueId> values_;
};

int read_opset(std::string_view model) {
  for (const std::string_view import : fields_numbered(8, model)) {
    if (!is_standard_domain(field_numbered(1, import))) continue;
    Index version = 0;
    for (Fields fields(import); fields.next();) fields.read(2, version);
    if (version < 1 || version > newest_opset) {
      fail<UnsupportedError>("expected an operator set from 1 to {}, found {}", newest_opset, version);
    }
    return static_cast<int>(version);
  }
  fail<ModelError>(
      "expected an ONNX model that names its operator set, found none; the file may be truncated");
}

}  // namespace

Model read_onnx_model(OnnxSource source) {
  const std::string_view bytes = source.bytes.text();
  // ONNX has no magic number, but writers put field 1, the IR version, first.
  const bool starts_like_onnx = bytes.starts_with('\x08');
  try {
    const Messages graphs = fields_numbered(7, bytes);
    if (!graphs.empty()) return GraphReader(source, read_opset(bytes)).read(graphs.back());
    if (starts_like_onnx) fail<ModelError>("expected an ONNX model, found a protobuf message with no graph");
  } catch (const protozero::exception&) {
    if (starts_like_onnx) {
      fail<ModelError>("expected a whole ONNX model, found a truncated or damaged one of {} bytes",
                       bytes.size());
    }
  }
  fail<ModelError>("expected an ONNX model, found {}", describe_foreign(bytes));
}

}  // namespace anygpu::detail
