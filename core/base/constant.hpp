#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "base/data_type.hpp"
#include "base/hash.hpp"
#include "base/shape.hpp"

namespace anygpu::detail {

/// A row-major tensor in host memory, known before the run: a weight or the result of folding.
struct Constant {
  DataType type;
  Shape shape;
  SharedBytes data;  ///< Elements of `storage_type(type)`, perhaps unaligned.
  Digest key;        ///< Equal keys mean equal data, so programs share one upload.
  /// Only of a convolution's float32 weights: a factor for each position along the first axis. It is applied
  /// at upload, so that no scaled copy stays in memory.
  std::vector<double> row_scales = {};

  template <class T>
  T at(Index index) const {
    return visit_storage_type(type, [&]<class Stored>(Stored) {
      return saturating_cast<T>(load_element<Stored>(data.span().data(), index));
    });
  }
};

using ConstantPtr = std::shared_ptr<const Constant>;

/// From elements of `type` as files hold them. Does not read data that needs no widening.
ConstantPtr make_weight(DataType type, Shape shape, const SharedBytes& data);

/// From elements of the storage type. Keyed by content, since each program computes these anew.
ConstantPtr make_constant(DataType type, Shape shape, std::vector<std::byte> stored);

template <class T>
ConstantPtr make_constant(Shape shape, const std::vector<T>& values) {
  static_assert(sizeof(T) >= 4, "narrow types are not stored as they are");
  const auto bytes = std::as_bytes(std::span(values));
  return make_constant(data_type_of<T>(), std::move(shape), {bytes.begin(), bytes.end()});
}

}  // namespace anygpu::detail
