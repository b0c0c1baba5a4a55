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

constexpr TypeCode type_codes[] = {{1, float32}, {2, uint8},    {3, int8},     {4, uint16},   {5, int16},
                                   {6, int32},   {7, int64},    {9, boolean},  {11, float64}, {12, uint32},
                                   {13, uint64}, {10, float16}, {16, bfloat16}};

}  // namespace

DataType from_onnx_type(Index code) {
  const auto* row = std::ranges::find(type_codes, code, &TypeCode::code);
  if (row == std::end(type_codes)) {
    fail<UnsupportedError>("expected bool, or a number of 8 to 64 bits other than an 8-bit float, found {}",
                           code == 8 ? "string" : fmt::format("ONNX's type {}", code));
  }
  return row->type;
}

Index to_onnx_type(DataType type) {
  const auto* row = std::ranges::find(type_codes, type, &TypeCode::type);
  if (row == std::end(type_codes))
    fail<UnsupportedError>("expected a type that Cast takes, found {}", name_of(type));
  return row->code;
}

}  // namespace anygpu::detail
