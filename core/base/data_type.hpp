#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "anygpu/types/tensor.hpp"

namespace anygpu::detail {

inline constexpr int data_type_count = static_cast<int>(DataType::float8_e5m2) + 1;

constexpr bool is_half(DataType type) { return type == DataType::float16 || type == DataType::bfloat16; }
constexpr bool is_float8(DataType type) {
  return type == DataType::float8_e4m3 || type == DataType::float8_e5m2;
}
constexpr bool is_float(DataType type) {
  return type == DataType::float32 || type == DataType::float64 || is_half(type) || is_float8(type);
}

/// The nearest float16 or bfloat16, ties to even, as a float.
float round_to_float16(float value);
float round_to_bfloat16(float value);

/// The lowest and highest value of bool or of an integer of up to 32 bits.
std::pair<double, double> range_of(DataType type);

/// How devices hold a type. Narrow types take 32 bits, because 8- and 16-bit storage is optional on GPUs.
DataType storage_type(DataType type);

/// Calls `visitor` with a value of the C++ type of a storage type.
template <class Visitor>
decltype(auto) visit_storage_type(DataType type, Visitor visitor) {
  switch (storage_type(type)) {
    case DataType::int32: return visitor(std::int32_t{});
    case DataType::uint32: return visitor(std::uint32_t{});
    case DataType::int64: return visitor(std::int64_t{});
    case DataType::uint64: return visitor(std::uint64_t{});
    case DataType::float64: return visitor(double{});
    default: return visitor(float{});
  }
}

/// Like static_cast, except that a float outside an integer type's range saturates and NaN becomes 0.
template <class To, class From>
To saturating_cast(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

/// Converts elements of `type` to its storage type, and back.
void widen(DataType type, std::span<const std::byte> from, std::byte* to);
void narrow(DataType type, const std::byte* from, std::span<std::byte> to);

/// Element `index` of an array that may be unaligned, as those in model files are.
template <class T>
T load_element(const std::byte* data, std::int64_t index) {
  T value;
  std::memcpy(&value, data + index * std::int64_t{sizeof(T)}, sizeof(T));
  return value;
}

template <class T>
void store_element(std::byte* data, std::int64_t index, T value) {
  std::memcpy(data + index * std::int64_t{sizeof(T)}, &value, sizeof(T));
}

}  // namespace anygpu::detail
