#include "graph/onnx_types.hpp"

#include <algorithm>
#include <optional>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

struct OnnxType {
  std::string_view name;
  std::optional<DataType> type;  ///< Absent if unsupported.
};

/// TensorProto.DataType, in the order of its codes.
constexpr OnnxType onnx_types[] = {{"undefined"},
                                   {"float", float32},
                                   {"uint8", uint8},
                                   {"int8", int8},
                                   {"uint16", uint16},
                                   {"int16", int16},
                                   {"int32", int32},
                                   {"int64", int64},
                                   {"string"},
                                   {"bool", boolean},
                                   {"float16", float16},
                                   {"double", float64},
                                   {"uint32", uint32},
                                   {"uint64", uint64},
                                   {"complex64"},
                                   {"complex128"},
                                   {"bfloat16", bfloat16},
                                   {"float8e4m3fn", float8_e4m3},
                                   {"float8e4m3fnuz", float8_e4m3fnuz},
                                   {"float8e5m2", float8_e5m2},
                                   {"float8e5m2fnuz", float8_e5m2fnuz},
                                   {"uint4", uint4},
                                   {"int4", int4},
                                   {"float4e2m1", float4_e2m1},
                                   {"float8e8m0", float8_e8m0},
                                   {"uint2", uint2},
                                   {"int2", int2}};

constexpr std::string_view supported_types =
    "the supported types are bool, integers of 2 to 64 bits and floats of 4 to 64 bits";

}  // namespace

DataType from_onnx_type(Index code) {
  if (code < 0 || code >= std::ssize(onnx_types)) {
    fail<UnsupportedError>("element type {} is not in the ONNX schema that anygpu knows; {}", code,
                           supported_types);
  }
  const OnnxType& row = onnx_types[code];
  if (!row.type) fail<UnsupportedError>("the element type {} is unsupported; {}", row.name, supported_types);
  return *row.type;
}

Index to_onnx_type(DataType type) {
  const auto* row = std::ranges::find_if(onnx_types, [&](const OnnxType& each) { return each.type == type; });
  if (row == std::end(onnx_types))
    fail<UnsupportedError>("a cast to {} is unsupported; {}", name_of(type), supported_types);
  return row - std::begin(onnx_types);
}

}  // namespace anygpu::detail
