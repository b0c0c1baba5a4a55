#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "anygpu/export.hpp"

namespace anygpu {

enum class DataType : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  float16,
  bfloat16,
  // One element in each byte.
  int4,
  uint4,
  float8_e4m3,
  float8_e5m2,
  float8_e4m3fnuz,
  float8_e5m2fnuz,
  float8_e8m0,
  float4_e2m1,
  int2,
  uint2,
};

using Shape = std::vector<std::int64_t>;

/// NumPy's name for the type, such as "float32".
ANYGPU_API std::string_view name_of(DataType type);
ANYGPU_API std::size_t size_of(DataType type);

template <class T>
constexpr DataType data_type_of() {
  using enum DataType;
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no tensor has this element type");
  if (std::is_same_v<T, bool>) return boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? int8 : uint8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? int16 : uint16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? int32 : uint32;
  return std::is_signed_v<T> ? int64 : uint64;
}

/// A stored integer q stands for scale * (q - zero point). With no scales, a tensor is not quantised.
struct Quantization {
  std::vector<float> scales;              ///< One, or one for each position along `axis`.
  std::vector<std::int32_t> zero_points;  ///< One for each scale, or none if all are 0.
  std::int64_t axis = 0;
  bool operator==(const Quantization&) const = default;
};

struct TensorType {
  DataType type = DataType::float32;
  Shape shape;
  Quantization quantization = {};
};

}  // namespace anygpu
