#include "base/data_type.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace anygpu {
namespace {

using enum DataType;

struct TypeRow {
  std::string_view name;
  int bits;
  DataType compute;
};

constexpr std::array<TypeRow, detail::data_type_count> type_rows = {{
    {"bool", 8, int32},
    {"int8", 8, int32},
    {"uint8", 8, int32},
    {"int16", 16, int32},
    {"uint16", 16, int32},
    {"int32", 32, int32},
    {"uint32", 32, uint32},
    {"int64", 64, int64},
    {"uint64", 64, uint64},
    {"float32", 32, float32},
    {"float64", 64, float64},
    {"float16", 16, float32},
    {"bfloat16", 16, float32},
    {"int4", 4, int32},
    {"uint4", 4, int32},
    {"float8_e4m3fn", 8, float32},
    {"float8_e5m2", 8, float32},
    {"float8_e4m3fnuz", 8, float32},
    {"float8_e5m2fnuz", 8, float32},
    {"float8_e8m0fnu", 8, float32},
    {"float4_e2m1fn", 4, float32},
    {"int2", 2, int32},
    {"uint2", 2, int32},
}};

const TypeRow& row_of(DataType type) { return type_rows.at(static_cast<std::size_t>(type)); }

}  // namespace

std::string_view name_of(DataType type) { return row_of(type).name; }
std::size_t size_of(DataType type) { return (row_of(type).bits + 7) / 8; }

namespace detail {

int bits_of(DataType type) { return row_of(type).bits; }
DataType compute_type(DataType type) { return row_of(type).compute; }

std::pair<double, double> range_of(DataType type) {
  const double count = std::ldexp(1, type == boolean ? 1 : bits_of(type));
  const double low = name_of(type).starts_with("int") ? -count / 2 : 0;
  return {low, low + count - 1};
}

float round_to_float16(float value) {
  if (!(std::abs(value) < 65520)) return value * INFINITY;
  const float step = std::ldexp(1.0F, std::max(std::ilogb(value), -14) - 10);
  return std::nearbyint(value / step) * step;
}

float round_to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return std::isnan(value) ? NAN : std::bit_cast<float>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
}

}  // namespace detail
}  // namespace anygpu
