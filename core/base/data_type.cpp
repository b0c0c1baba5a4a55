#include "base/data_type.hpp"

#include <algorithm>
#include <array>

namespace anygpu {
namespace {

using enum DataType;

struct TypeRow {
  std::string_view name;
  std::size_t size;
  DataType storage;
};

constexpr std::array<TypeRow, 11> type_rows = {{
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
}};

const TypeRow& row_of(DataType type) { return type_rows.at(static_cast<std::size_t>(type)); }

template <class From, class To, class Through = To>
void convert(const std::byte* from, std::byte* to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    detail::store_element<To>(to, i, static_cast<Through>(detail::load_element<From>(from, i)));
  }
}

}  // namespace

std::string_view name_of(DataType type) { return row_of(type).name; }
std::size_t size_of(DataType type) { return row_of(type).size; }

namespace detail {

DataType storage_type(DataType type) { return row_of(type).storage; }

void widen(DataType type, std::span<const std::byte> from, std::byte* to) {
  const auto count = static_cast<std::int64_t>(from.size() / size_of(type));
  switch (type) {
    case boolean: return convert<std::uint8_t, std::int32_t, bool>(from.data(), to, count);
    case int8: return convert<std::int8_t, std::int32_t, std::int16_t>(from.data(), to, count);
    case uint8: return convert<std::uint8_t, std::int32_t>(from.data(), to, count);
    case int16: return convert<std::int16_t, std::int32_t>(from.data(), to, count);
    case uint16: return convert<std::uint16_t, std::int32_t>(from.data(), to, count);
    default: std::copy(from.begin(), from.end(), to);
  }
}

void narrow(DataType type, const std::byte* from, std::span<std::byte> to) {
  const auto count = static_cast<std::int64_t>(to.size() / size_of(type));
  switch (size_of(type)) {
    case 1: return convert<std::int32_t, std::uint8_t>(from, to.data(), count);
    case 2: return convert<std::int32_t, std::uint16_t>(from, to.data(), count);
    default: std::copy_n(from, to.size(), to.begin());
  }
}

}  // namespace detail
}  // namespace anygpu
