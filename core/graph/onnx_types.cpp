#include "graph/onnx_types.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

struct TypeCode {
  Index code;
  DataType type;
};

constexpr TypeCode type_codes[] = {{1, float32},  {2, uint8},   {3, int8},   {4, uint16},
                                   {5, int16},    {6, int32},   {7, int64},  {9, boolean},
                                   {11, float64}, {12, uint32}, {13, uint64}};

std::string name_of_unsupported(Index code) {
  switch (code) {
    case 8: return "string";
    case 10: return "float16";
    case 16: return "bfloat16";
    default: return fmt::format("ONNX's type {}", code);
  }
}

}  // namespace

DataType from_onnx_type(Index code) {
  const auto* row = std::ranges::find(type_codes, code, &TypeCode::code);
  if (row == std::end(type_codes)) {
    fail<UnsupportedError>("expected bool, an integer type, float32 or float64, found {}",
                           name_of_unsupported(code));
  }
  return row->type;
}

Index to_onnx_type(DataType type) { return std::ranges::find(type_codes, type, &TypeCode::type)->code; }

}  // namespace anygpu::detail
