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
  /// It must be in a buffer.
  Datum copied_to(Backend& backend) const;
  /// A copy, if it lies in the caller's memory.
  Datum owned() const;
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

/// Collects tensors of one type and shape on the host. It copies each, so that the program that made it can
/// use the same buffer again.
class Stack {
 public:
  bool is_empty() const { return count_ == 0; }
  /// Throws ModelError if it differs from the first in type or shape.
  void push(const Datum& item);
  /// Along a new first axis. It must not be empty.
  Datum stacked() const;

 private:
  DataType type_ = DataType::float32;
  Shape shape_;
  Index count_ = 0;
  BufferPtr buffer_;
};

using Sequence = std::vector<Datum>;
/// An optional that holds a value is that value.
struct EmptyOptional {};
using RunValue = std::variant<Datum, Sequence, EmptyOptional>;

}  // namespace anygpu::detail
