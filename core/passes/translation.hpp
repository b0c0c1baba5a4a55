#pragma once

#include <optional>

#include "ir/function.hpp"

namespace anygpu::detail {

/// Two instructions may number the elements of one array by different axes. This restates the views that go
/// with one numbering over the axes of the other, matching elements by their place in memory.
class Translation {
 public:
  /// Empty unless both name each element of one run of memory exactly once.
  static std::optional<Translation> between(const Layout& to, const Layout& from) {
    const Shape to_order = to.memory_order();
    const Shape from_order = from.memory_order();
    const Layout walk = to.permuted(to_order);
    if (!walk.is_row_major() || walk.coalesced() != from.permuted(from_order).coalesced())
      return std::nullopt;
    return Translation{from_order, walk.shape, inverse_order(to_order)};
  }

  /// False if no strides can say it.
  bool apply(View& view) const {
    const std::optional<Layout> layout = view.layout.permuted(from_order).reshaped(walked_shape);
    if (layout) view.layout = layout->permuted(restore_order);
    return layout.has_value();
  }

  Shape from_order;
  Shape walked_shape;
  Shape restore_order;
};

}  // namespace anygpu::detail
