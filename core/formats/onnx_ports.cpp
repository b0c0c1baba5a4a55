#include "formats/onnx_ports.hpp"

#include "base/fail.hpp"
#include "formats/onnx_schema.hpp"
#include "formats/protobuf.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace onnx {
namespace {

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

void read_type(std::string_view type, OnnxPort& found) {
  Port& port = found.port;
  found.is_optional = !repeated_field(type, TypeProto::optional_type).empty();
  if (found.is_optional)
    type = bytes_field(bytes_field(type, TypeProto::optional_type), TypeProto_Optional::elem_type);
  port.is_sequence = !repeated_field(type, TypeProto::sequence_type).empty();
  if (port.is_sequence)
    type = bytes_field(bytes_field(type, TypeProto::sequence_type), TypeProto_Sequence::elem_type);
  if (!type.empty() && repeated_field(type, TypeProto::tensor_type).empty()) {
    fail<UnsupportedError>(
        "{}{} are unsupported; an input or output must be a tensor, a sequence of tensors, or an optional "
        "one of those",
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
}

}  // namespace
}  // namespace onnx

OnnxPort read_onnx_port(std::string_view message) {
  OnnxPort found{{.name = std::string(bytes_field(message, onnx::ValueInfoProto::name))}};
  try {
    onnx::read_type(bytes_field(message, onnx::ValueInfoProto::type), found);
  } catch (const UnsupportedError& error) {
    found.refusal = error.what();
  }
  return found;
}

}  // namespace anygpu::detail
