#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "anygpu/types/tensor.hpp"

namespace anygpu::detail {

inline constexpr int data_type_count = static_cast<int>(DataType::uint2) + 1;

constexpr bool is_half(DataType type) { return type == DataType::float16 || type == DataType::bfloat16; }
/// A float of 8 bits or fewer.
constexpr bool is_minifloat(DataType type) {
  return type >= DataType::float8_e4m3 && type <= DataType::float4_e2m1;
}
constexpr bool is_float(DataType type) {
  return type == DataType::float32 || type == DataType::float64 || is_half(type) || is_minifloat(type);
}
constexpr bool is_byte(DataType type) { return type == DataType::int8 || type == DataType::uint8; }

/// What an element takes when packed. `size_of` counts a whole byte for less.
int bits_of(DataType type);

/// The nearest float16 or bfloat16, ties to even, as a float.
float round_to_float16(float value);
float round_to_bfloat16(float value);

/// The lowest and highest value of bool or of an integer of up to 32 bits.
std::pair<double, double> range_of(DataType type);

/// What arithmetic on a type is done in: float32 or int32 for those of fewer bits, else the type itself.
DataType compute_type(DataType type);
inline bool is_narrow(DataType type) { return compute_type(type) != type; }

/// Calls `visitor` with a value of the C++ type of a compute type.
template <class Visitor>
decltype(auto) visit_compute_type(DataType type, Visitor visitor) {
  switch (compute_type(type)) {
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
