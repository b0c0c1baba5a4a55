#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "base/shape.hpp"

namespace anygpu::detail {

/// Where a tensor's elements lie in a flat array. Strides may be zero (broadcast) or negative (reversed).
/// Axis arguments count from the end when negative.
struct Layout {
  Shape shape;
  Shape strides;
  Index offset = 0;

  static Layout row_major(const Shape& shape);
  /// Dense, with `order` naming the axes from outermost to innermost in memory.
  static Layout dense(const Shape& shape, const Shape& order);

  bool operator==(const Layout&) const = default;

  Index rank() const { return std::ssize(shape); }
  Index count() const { return element_count(shape); }
  Index size(Index axis) const { return shape[wrap(axis)]; }
  Index stride(Index axis) const { return strides[wrap(axis)]; }

  /// The offset of the element with this row-major position.
  Index offset_of(Index position) const;
  /// The lowest offset of an element, and one past the highest.
  std::pair<Index, Index> extent() const;
  /// The axes from outermost to innermost in memory.
  Shape memory_order() const;
  bool is_row_major() const;
  /// Whether it names each of the first `count()` elements of its array once.
  bool is_dense() const { return offset == 0 && permuted(memory_order()).is_row_major(); }
  /// Whether neighbours along the last axis are neighbours in memory.
  bool has_unit_columns() const { return size(-1) == 1 || stride(-1) == 1; }

  Layout permuted(const Shape& order) const;
  Layout moved(Index axis, Index destination) const;
  Layout sliced(Index axis, Index start, Index count, Index step = 1) const;
  /// Only the axes in [begin, end).
  Layout axes(Index begin, Index end) const;
  /// Replaces an axis by two, the second of size `inner`, and drops the remainder.
  Layout split(Index axis, Index inner) const;
  /// Throws ModelError if the shapes do not fit.
  Layout broadcast_to(const Shape& target) const;
  /// Shrinks the broadcast axes among the first `count` to size one.
  Layout without_repeats(Index count) const;
  /// The same walk over memory with the fewest axes.
  Layout coalesced() const;
  /// Empty if the new shape needs a copy.
  std::optional<Layout> reshaped(const Shape& target) const;

  /// Equal for equal layouts only; for cache keys.
  std::string key() const;

 private:
  Index wrap(Index axis) const { return axis < 0 ? axis + rank() : axis; }
};

Shape inverse_order(const Shape& order);

/// Converts elements between two layouts of one shape.
void copy_elements(DataType source_form, const std::byte* source, const Layout& from, DataType form,
                   std::byte* destination, const Layout& to);

}  // namespace anygpu::detail
