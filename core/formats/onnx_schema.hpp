#pragma once

#include <cstdint>

/// The parts of onnx.proto that the reader uses, under its own names. The element types are in
/// graph/onnx_types.cpp, because lowerings need them too.
namespace anygpu::detail::onnx {

// The numbers of each message's fields.

enum class ModelProto : std::uint8_t {
  ir_version = 1,
  graph = 7,
  opset_import = 8,
  metadata_props = 14,
  functions = 25
};
enum class OperatorSetIdProto : std::uint8_t { domain = 1, version = 2 };
enum class GraphProto : std::uint8_t {
  node = 1,
  initializer = 5,
  input = 11,
  output = 12,
  sparse_initializer = 15
};
enum class NodeProto : std::uint8_t {
  input = 1,
  output = 2,
  name = 3,
  op_type = 4,
  attribute = 5,
  domain = 7,
  overload = 8
};
enum class AttributeProto : std::uint8_t {
  name = 1,
  f = 2,
  i = 3,
  s = 4,
  t = 5,
  g = 6,
  floats = 7,
  ints = 8,
  strings = 9,
  type = 20,
  ref_attr_name = 21,
  sparse_tensor = 22
};
enum class FunctionProto : std::uint8_t {
  name = 1,
  input = 4,
  output = 5,
  node = 7,
  opset_import = 9,
  domain = 10,
  attribute_proto = 11,
  overload = 13
};
enum class TensorProto : std::uint8_t {
  dims = 1,
  data_type = 2,
  float_data = 4,
  int32_data = 5,
  int64_data = 7,
  name = 8,
  raw_data = 9,
  double_data = 10,
  uint64_data = 11,
  external_data = 13,
  data_location = 14
};
enum class SparseTensorProto : std::uint8_t { values = 1, indices = 2, dims = 3 };
enum class StringStringEntryProto : std::uint8_t { key = 1, value = 2 };
enum class ValueInfoProto : std::uint8_t { name = 1, type = 2 };
enum class TypeProto : std::uint8_t {
  tensor_type = 1,
  sequence_type = 4,
  map_type = 5,
  opaque_type = 7,
  sparse_tensor_type = 8,
  optional_type = 9
};
enum class TypeProto_Tensor : std::uint8_t { elem_type = 1, shape = 2 };
enum class TypeProto_Sequence : std::uint8_t { elem_type = 1 };
enum class TypeProto_Optional : std::uint8_t { elem_type = 1 };
enum class TensorShapeProto : std::uint8_t { dim = 1 };
enum class TensorShapeProto_Dimension : std::uint8_t { dim_value = 1, dim_param = 2 };

// The values of enums.

enum class AttributeType : std::uint8_t {
  UNDEFINED,
  FLOAT,
  INT,
  STRING,
  TENSOR,
  GRAPH,
  FLOATS,
  INTS,
  STRINGS,
  SPARSE_TENSOR = 11,
  TYPE_PROTO = 13
};
enum class DataLocation : std::uint8_t { DEFAULT, EXTERNAL };

}  // namespace anygpu::detail::onnx
