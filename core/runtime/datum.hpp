#pragma once

#include <variant>
#include <vector>

#include "device/backend.hpp"
#include "lower/segment.hpp"

namespace anygpu::detail {

/// A tensor between segments: a constant, or a whole buffer.
struct Datum : Signature {
  BufferPtr buffer;

  static Datum of(const ConstantPtr& constant);
  /// In a buffer of the host.
  static Datum zeros(DataType type, const Shape& shape);

  /// The same values in a buffer, which lowering may not look into.
  Datum in_buffer() const;
  /// The same values as a constant, which lowering may look into.
  Datum downloaded() const;
  /// Writes its elements to that part of a datum in a buffer of the host.
  void copy_to(const Datum& whole, const Layout& part) const;
  Shape integers() const;
  /// Throws ModelError unless there is exactly one element.
  Index integer() const;
  /// A copy on the host of so many positions along an axis. Those past its end are zeros.
  Datum part(Index axis, Index first, Index count) const;
  /// Adds or drops axes of size one.
  Datum reshaped(const Shape& shape) const;
};

using Sequence = std::vector<Datum>;
using RunValue = std::variant<Datum, Sequence>;

}  // namespace anygpu::detail
