#pragma once

#include <variant>
#include <vector>

#include "anygpu/session.hpp"
#include "device/backend.hpp"
#include "lower/segment.hpp"

namespace anygpu::detail {

/// A tensor between segments: a constant, or a whole buffer.
struct Datum : Signature {
  BufferPtr buffer;

  static Datum of(const Tensor& tensor);
  static Datum of(const ConstantPtr& constant);

  Tensor tensor() const;
  /// The same values as a constant, which lowering may look into.
  Datum downloaded() const;
  Shape integers() const;
  /// Throws ModelError unless there is exactly one element.
  Index integer() const;
  /// Adds or drops axes of size one.
  Datum reshaped(const Shape& shape) const;
};

using Sequence = std::vector<Datum>;
using RunValue = std::variant<Datum, Sequence>;

/// A lone tensor counts as a sequence of one.
std::vector<Tensor> tensors_in(const Data& data);

RunValue from_public(const Data& data);
Data to_public(const RunValue& value);

}  // namespace anygpu::detail
