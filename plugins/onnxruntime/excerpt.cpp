#include "excerpt.hpp"

#include <protozero/pbf_writer.hpp>
#include <set>

#include "formats/onnx_schema.hpp"

namespace anygpu::ort {
namespace {

using namespace detail::onnx;

/// A message that is being written, with the fields of one of the schema's enums.
template <class Field>
class Message {
 public:
  explicit Message(std::string& bytes) : writer_(bytes) {}

  void add(Field field, std::string_view bytes) {
    writer_.add_string(tag(field), bytes.data(), bytes.size());
  }
  void add(Field field, std::int64_t number) { writer_.add_int64(tag(field), number); }
  void add_float(Field field, float number) { writer_.add_float(tag(field), number); }

 private:
  static protozero::pbf_tag_type tag(Field field) { return static_cast<protozero::pbf_tag_type>(field); }

  protozero::pbf_writer writer_;
};

/// Returns the bytes that `fill` adds to a Message.
template <class Field, class Fill>
std::string written(Fill fill) {
  std::string bytes;
  Message<Field> message(bytes);
  fill(message);
  return bytes;
}

template <class Field, class Value>
std::string holding(Field field, const Value& value) {
  return written<Field>([&](auto& message) { message.add(field, value); });
}

/// ONNX Runtime numbers the types as ONNX does, but for the last three.
std::int64_t onnx_code_of(ONNXTensorElementDataType type) {
  constexpr std::int64_t float8_e8m0 = 24;
  const std::int64_t code = type;
  if (code == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2 || code == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2)
    return code + 1;
  return code == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2 + 1 ? float8_e8m0 : code;
}

/// Null for the input of a subgraph that declares none.
Ort::ConstTypeInfo type_of(Ort::ConstValueInfo value) {
  const OrtTypeInfo* type = nullptr;
  const Ort::Status ignored(Ort::GetApi().GetValueInfoTypeInfo(value, &type));
  return Ort::ConstTypeInfo(type);
}

std::string tensor_type(Ort::ConstTensorTypeAndShapeInfo tensor) {
  return written<TypeProto_Tensor>([&](auto& type) {
    type.add(TypeProto_Tensor::elem_type, onnx_code_of(tensor.GetElementType()));
    if (!tensor.HasShape()) return;
    type.add(TypeProto_Tensor::shape, written<TensorShapeProto>([&](auto& shape) {
               for (const std::int64_t size : tensor.GetShape())
                 shape.add(TensorShapeProto::dim, holding(TensorShapeProto_Dimension::dim_value, size));
             }));
  });
}

std::string type_proto(Ort::ConstTypeInfo type) {
  switch (type ? type.GetONNXType() : ONNX_TYPE_UNKNOWN) {
    case ONNX_TYPE_UNKNOWN: return {};
    case ONNX_TYPE_TENSOR:
      return holding(TypeProto::tensor_type, tensor_type(type.GetTensorTypeAndShapeInfo()));
    case ONNX_TYPE_SEQUENCE:
      return holding(TypeProto::sequence_type,
                     holding(TypeProto_Sequence::elem_type,
                             type_proto(type.GetSequenceTypeInfo().GetSequenceElementType().GetConst())));
    case ONNX_TYPE_OPTIONAL:
      return holding(TypeProto::optional_type,
                     holding(TypeProto_Optional::elem_type,
                             type_proto(type.GetOptionalTypeInfo().GetOptionalElementType().GetConst())));
    case ONNX_TYPE_MAP: return holding(TypeProto::map_type, "");
    case ONNX_TYPE_SPARSETENSOR: return holding(TypeProto::sparse_tensor_type, "");
    default: return holding(TypeProto::opaque_type, "");
  }
}

std::string value_info(Ort::ConstValueInfo value) {
  return written<ValueInfoProto>([&](auto& info) {
    info.add(ValueInfoProto::name, value.GetName());
    info.add(ValueInfoProto::type, type_proto(type_of(value)));
  });
}

std::span<const std::byte> bytes_of(Ort::ConstValue tensor) {
  if (tensor.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) return {};
  return {static_cast<const std::byte*>(tensor.GetTensorRawData()), tensor.GetTensorSizeInBytes()};
}

/// With its data, unless that is lent at this position.
std::string tensor_proto(const std::string& name, Ort::ConstValue value, std::optional<std::size_t> lent) {
  return written<TensorProto>([&](auto& tensor) {
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    tensor.add(TensorProto::name, name);
    tensor.add(TensorProto::data_type, onnx_code_of(info.GetElementType()));
    for (const std::int64_t size : info.GetShape()) tensor.add(TensorProto::dims, size);
    const std::span<const std::byte> bytes = bytes_of(value);
    if (!lent)
      return tensor.add(TensorProto::raw_data, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    tensor.add(TensorProto::data_location, static_cast<std::int64_t>(DataLocation::EXTERNAL));
    tensor.add(TensorProto::external_data, holding(StringStringEntryProto::key, "offset") +
                                               holding(StringStringEntryProto::value, std::to_string(*lent)));
  });
}

template <class T>
T attribute_value(Ort::ConstOpAttr attribute) {
  T value{};
  if constexpr (requires { value.emplace_back(); }) {
    Ort::ThrowOnError(attribute.GetValueArray(value));
  } else {
    Ort::ThrowOnError(attribute.GetValue(value));
  }
  return value;
}

AttributeType add_value(Message<AttributeProto>& message, Ort::ConstOpAttr attribute, OrtOpAttrType type) {
  Ort::Value tensor;
  switch (type) {
    case ORT_OP_ATTR_INT:
      message.add(AttributeProto::i, attribute_value<std::int64_t>(attribute));
      return AttributeType::INT;
    case ORT_OP_ATTR_FLOAT:
      message.add_float(AttributeProto::f, attribute_value<float>(attribute));
      return AttributeType::FLOAT;
    case ORT_OP_ATTR_STRING:
      message.add(AttributeProto::s, attribute_value<std::string>(attribute));
      return AttributeType::STRING;
    case ORT_OP_ATTR_INTS:
      for (const auto each : attribute_value<Shape>(attribute)) message.add(AttributeProto::ints, each);
      return AttributeType::INTS;
    case ORT_OP_ATTR_FLOATS:
      for (const auto each : attribute_value<std::vector<float>>(attribute))
        message.add_float(AttributeProto::floats, each);
      return AttributeType::FLOATS;
    case ORT_OP_ATTR_STRINGS:
      for (const auto& each : attribute_value<std::vector<std::string>>(attribute))
        message.add(AttributeProto::strings, each);
      return AttributeType::STRINGS;
    case ORT_OP_ATTR_TENSOR:
      Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(tensor));
      message.add(AttributeProto::t, tensor_proto("", tensor.GetConst(), std::nullopt));
      return AttributeType::TENSOR;
    default: return AttributeType::TYPE_PROTO;  // The reader keeps only the name of such a one.
  }
}

class GraphWriter {
 public:
  GraphWriter(Ort::ConstGraph graph, detail::Excerpt& excerpt)
      : model_(graph.GetModelPath()), excerpt_(excerpt) {}

  std::string graph_proto(std::span<const Ort::ConstNode> nodes, std::span<const Ort::ConstValueInfo> inputs,
                          std::span<const Ort::ConstValueInfo> initializers,
                          std::span<const Ort::ConstValueInfo> outputs) {
    return written<GraphProto>([&](auto& graph) {
      for (const Ort::ConstValueInfo& each : initializers)
        graph.add(GraphProto::initializer, initializer(each));
      for (const Ort::ConstValueInfo& each : inputs) graph.add(GraphProto::input, value_info(each));
      for (const Ort::ConstNode& each : nodes) graph.add(GraphProto::node, node_proto(each));
      for (const Ort::ConstValueInfo& each : outputs) graph.add(GraphProto::output, value_info(each));
    });
  }

 private:
  std::string initializer(Ort::ConstValueInfo value) {
    Ort::ConstValue tensor;
    Ort::ThrowOnError(value.GetInitializer(tensor));
    detail::Excerpt::Weight& weight = excerpt_.weights.emplace_back(bytes_of(tensor));
    Ort::ExternalInitializerInfo external(nullptr);
    Ort::ThrowOnError(value.GetExternalInitializerInfo(external));
    if (external && !model_.empty()) {
      weight.file = model_.parent_path() / external.GetFilePath();
      weight.offset = external.GetFileOffset();
    }
    return tensor_proto(value.GetName(), tensor, excerpt_.weights.size() - 1);
  }

  std::string node_proto(Ort::ConstNode node) {
    return written<NodeProto>([&](auto& message) {
      message.add(NodeProto::name, node.GetName());
      message.add(NodeProto::op_type, node.GetOperatorType());
      message.add(NodeProto::domain, node.GetDomain());
      for (const Ort::ConstValueInfo& each : node.GetInputs())
        message.add(NodeProto::input, each ? each.GetName() : "");
      for (const Ort::ConstValueInfo& each : node.GetOutputs())
        message.add(NodeProto::output, each ? each.GetName() : "");
      for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
        OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
        const Ort::Status ignored(Ort::GetApi().OpAttr_GetType(attribute, &type));
        if (type == ORT_OP_ATTR_GRAPH) continue;
        message.add(NodeProto::attribute, written<AttributeProto>([&](auto& inner) {
                      inner.add(AttributeProto::name, attribute.GetName());
                      inner.add(AttributeProto::type,
                                static_cast<std::int64_t>(add_value(inner, attribute, type)));
                    }));
      }
      for (const auto& [name, body] : node.GetSubgraphs()) {
        message.add(NodeProto::attribute,
                    holding(AttributeProto::name, name) +
                        holding(AttributeProto::type, static_cast<std::int64_t>(AttributeType::GRAPH)) +
                        holding(AttributeProto::g, graph_proto(body.GetNodes(), body.GetInputs(),
                                                               body.GetInitializers(), body.GetOutputs())));
      }
    });
  }

  std::filesystem::path model_;
  detail::Excerpt& excerpt_;
};

/// An optional input or output that is left out is null.
std::vector<Ort::ConstValueInfo> without_gaps(std::vector<Ort::ConstValueInfo> values) {
  std::erase_if(values, [](const Ort::ConstValueInfo& value) { return !value; });
  return values;
}

}  // namespace

std::vector<Ort::ConstValueInfo> inputs_of(Ort::ConstNode node) {
  std::vector<Ort::ConstValueInfo> inputs = node.GetInputs();
  std::ranges::copy(node.GetImplicitInputs(), std::back_inserter(inputs));
  return without_gaps(inputs);
}

std::vector<Ort::ConstValueInfo> outputs_of(Ort::ConstNode node) { return without_gaps(node.GetOutputs()); }

bool is_sequence(Ort::ConstValueInfo value) {
  const Ort::ConstTypeInfo type = type_of(value);
  if (!type || type.GetONNXType() != ONNX_TYPE_OPTIONAL)
    return type && type.GetONNXType() == ONNX_TYPE_SEQUENCE;
  return type.GetOptionalTypeInfo().GetOptionalElementType().GetONNXType() == ONNX_TYPE_SEQUENCE;
}

detail::Excerpt excerpt_of(Ort::ConstGraph graph, std::span<const Ort::ConstNode> nodes,
                           std::span<const Ort::ConstValueInfo> outputs) {
  std::set<std::string> seen;
  for (const Ort::ConstNode& node : nodes) {
    for (const Ort::ConstValueInfo& output : outputs_of(node)) seen.insert(output.GetName());
  }
  std::vector<Ort::ConstValueInfo> inputs;
  std::vector<Ort::ConstValueInfo> constants;
  for (const Ort::ConstNode& node : nodes) {
    for (const Ort::ConstValueInfo& input : inputs_of(node)) {
      if (seen.insert(input.GetName()).second)
        (input.IsConstantInitializer() ? constants : inputs).push_back(input);
    }
  }
  detail::Excerpt excerpt;
  excerpt.model = written<ModelProto>([&](auto& model) {
    model.add(ModelProto::ir_version, graph.GetOnnxIRVersion());
    for (const auto& [domain, version] : graph.GetOperatorSets()) {
      model.add(ModelProto::opset_import,
                holding(OperatorSetIdProto::domain, domain) + holding(OperatorSetIdProto::version, version));
    }
    model.add(ModelProto::graph, GraphWriter(graph, excerpt).graph_proto(nodes, inputs, constants, outputs));
  });
  return excerpt;
}

}  // namespace anygpu::ort
