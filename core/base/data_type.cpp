#include "base/data_type.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace anygpu {
namespace {

using enum DataType;

struct TypeRow {
  std::string_view name;
  std::size_t size;
  DataType storage;
};

constexpr std::array<TypeRow, detail::data_type_count> type_rows = {{
    {"bool", 1, int32},
    {"int8", 1, int32},
    {"uint8", 1, int32},
    {"int16", 2, int32},
    {"uint16", 2, int32},
    {"int32", 4, int32},
    {"uint32", 4, uint32},
    {"int64", 8, int64},
    {"uint64", 8, uint64},
    {"float32", 4, float32},
    {"float64", 8, float64},
    {"float16", 2, float32},
    {"bfloat16", 2, float32},
    {"int4", 1, int32},
    {"uint4", 1, int32},
    {"float8_e4m3fn", 1, float32},
    {"float8_e5m2", 1, float32},
}};

const TypeRow& row_of(DataType type) { return type_rows.at(static_cast<std::size_t>(type)); }

template <class From, class To, class Through = To>
void convert(const std::byte* from, std::byte* to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    detail::store_element<To>(to, i, static_cast<Through>(detail::load_element<From>(from, i)));
  }
}

float from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 == 0 ? size : -size;
}

/// Rounds to the nearest, with ties to even. The other narrowing functions take a value that is already
/// rounded.
std::uint16_t to_float16(float value) {
  const float size = std::abs(value);
  const auto bits = std::bit_cast<std::uint32_t>(size);
  const std::uint32_t half = !(size < 65520)   ? (std::isnan(value) ? 0x7e00 : 0x7c00)
                             : size < 0x1p-14F ? static_cast<std::uint32_t>(std::nearbyint(size * 0x1p24F))
                                               : ((bits + 0xfff + (bits >> 13 & 1)) >> 13) - (112 << 10);
  return half | (std::signbit(value) ? 0x8000 : 0);
}

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
std::uint16_t to_bfloat16(float value) { return std::bit_cast<std::uint32_t>(value) >> 16; }

float from_e5m2(std::uint8_t bits) { return from_float16(bits << 8); }
std::uint8_t to_e5m2(float value) { return to_float16(value) >> 8; }

/// Its bits are those of a float16 that is 256 times smaller. It has no infinity.
float from_e4m3(std::uint8_t bits) {
  return (bits & 127) == 127 ? NAN : 256 * from_float16((bits & 128) << 8 | (bits & 127) << 7);
}
std::uint8_t to_e4m3(float value) {
  const std::uint16_t half = to_float16(value / 256);
  return std::isnan(value) ? 127 : (half >> 8 & 128) | (half >> 7 & 127);
}

std::int32_t from_int4(std::uint8_t bits) { return ((bits & 15) ^ 8) - 8; }
std::int32_t from_uint4(std::uint8_t bits) { return bits & 15; }

template <class From, class To>
void convert(To (*function)(From), const std::byte* from, std::byte* to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    detail::store_element(to, i, function(detail::load_element<From>(from, i)));
}

}  // namespace

std::string_view name_of(DataType type) { return row_of(type).name; }
std::size_t size_of(DataType type) { return row_of(type).size; }

namespace detail {

DataType storage_type(DataType type) { return row_of(type).storage; }

std::pair<double, double> range_of(DataType type) {
  const bool is_nibble = type == int4 || type == uint4;
  const double count = std::ldexp(1, type == boolean ? 1
                                     : is_nibble     ? 4
                                                     : 8 * static_cast<int>(size_of(type)));
  const double low = type == int4 || type == int8 || type == int16 || type == int32 ? -count / 2 : 0;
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

void widen(DataType type, std::span<const std::byte> from, std::byte* to) {
  const auto count = static_cast<std::int64_t>(from.size() / size_of(type));
  switch (type) {
    case boolean: return convert<std::uint8_t, std::int32_t, bool>(from.data(), to, count);
    case int8: return convert<std::int8_t, std::int32_t, std::int16_t>(from.data(), to, count);
    case uint8: return convert<std::uint8_t, std::int32_t>(from.data(), to, count);
    case int16: return convert<std::int16_t, std::int32_t>(from.data(), to, count);
    case uint16: return convert<std::uint16_t, std::int32_t>(from.data(), to, count);
    case float16: return convert(from_float16, from.data(), to, count);
    case bfloat16: return convert(from_bfloat16, from.data(), to, count);
    case int4: return convert(from_int4, from.data(), to, count);
    case uint4: return convert(from_uint4, from.data(), to, count);
    case float8_e4m3: return convert(from_e4m3, from.data(), to, count);
    case float8_e5m2: return convert(from_e5m2, from.data(), to, count);
    default: std::copy(from.begin(), from.end(), to);
  }
}

void narrow(DataType type, const std::byte* from, std::span<std::byte> to) {
  const auto count = static_cast<std::int64_t>(to.size() / size_of(type));
  if (is_half(type)) return convert(type == float16 ? to_float16 : to_bfloat16, from, to.data(), count);
  if (is_float8(type)) return convert(type == float8_e4m3 ? to_e4m3 : to_e5m2, from, to.data(), count);
  switch (size_of(type)) {
    case 1: return convert<std::int32_t, std::uint8_t>(from, to.data(), count);
    case 2: return convert<std::int32_t, std::uint16_t>(from, to.data(), count);
    default: std::copy_n(from, to.size(), to.begin());
  }
}

}  // namespace detail
}  // namespace anygpu
