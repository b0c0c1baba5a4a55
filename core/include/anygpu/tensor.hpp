#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "anygpu/device.hpp"

namespace anygpu {

namespace detail {
class Buffer;
}  // namespace detail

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

/// An immutable row-major array that lives on a device. Copies share the data.
class ANYGPU_API Tensor {
 public:
  /// Copies `data` into a tensor on the host.
  Tensor(DataType type, Shape shape, std::span<const std::byte> data);

  template <class T>
  Tensor(Shape shape, const std::vector<T>& values)
      : Tensor(data_type_of<T>(), std::move(shape), std::as_bytes(std::span(values))) {}

  /// Reads a NumPy .npy file or an ONNX TensorProto (.pb).
  static Tensor load(const std::filesystem::path& path);
  /// Writes a NumPy .npy file. A type that NumPy lacks becomes float32, int8 or uint8.
  void save(const std::filesystem::path& path) const;

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  std::size_t element_count() const;
  Device device() const;

  const Quantization& quantization() const { return quantization_; }
  /// The same stored values, with this meaning. Throws InputError if it does not fit them.
  Tensor quantized(Quantization quantization) const;

  /// The same values on `device`; no copy if they are there already.
  Tensor to(const Device& device) const;

  /// Downloads the values. `type` and the size of `destination` must be the tensor's own.
  void read(DataType type, std::span<std::byte> destination) const;

  template <class T>
  std::vector<T> values() const {
    std::vector<T> result(element_count());
    read(data_type_of<T>(), std::as_writable_bytes(std::span(result)));
    return result;
  }

 private:
  friend struct detail::Access;
  Tensor(DataType type, Shape shape, std::shared_ptr<detail::Buffer> buffer);

  DataType type_;
  Shape shape_;
  std::shared_ptr<detail::Buffer> buffer_;
  Quantization quantization_;
};

}  // namespace anygpu
