#include "lower/common/movement.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/blocks.hpp"
#include "lower/common/caches.hpp"

namespace anygpu::detail {

namespace {

/// The element that position `at`, outside [0, size), takes its value from.
Index border_source(std::string_view mode, Index at, Index size) {
  if (mode == "edge" || size == 1) return std::clamp<Index>(at, 0, size - 1);
  const Index period = mode == "wrap" ? size : 2 * (size - 1);
  const Index phase = (at % period + period) % period;
  return phase < size ? phase : period - phase;
}

/// An image whose channels alone are regrouped, as by a shuffle, stays channels-last.
Shape order_after_reshape(const Layout& source, const Shape& shape) {
  const Index pixel_axes = std::ssize(shape) - 2;
  const Index first_pixel_axis = source.rank() - pixel_axes;
  Shape order = all_axes(std::ssize(shape));
  if (pixel_axes >= 2 && first_pixel_axis >= 2 && source.size(0) == shape[0] &&
      std::equal(shape.begin() + 2, shape.end(), source.shape.begin() + first_pixel_axis) &&
      source.memory_order().back() < first_pixel_axis)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

}  // namespace

Index checked_axis(Index axis, Index rank) {
  if (axis < -rank || axis >= rank)
    fail<ModelError>("expected an axis from {} to {}, found {}", -rank, rank - 1, axis);
  return axis < 0 ? axis + rank : axis;
}

Shape checked_axes(Shape axes, Index rank) {
  for (Index& axis : axes) axis = checked_axis(axis, rank);
  if (std::set(axes.begin(), axes.end()).size() != axes.size()) {
    fail<ModelError>("the axes {} name one axis more than once", describe(axes));
  }
  return axes;
}

void require_rank(const Value& x, Index least, Index most) {
  if (x.rank() >= least && x.rank() <= most) return;
  fail<ModelError>("expected a tensor of {} axes, found the shape {}",
                   least == most ? fmt::to_string(least) : fmt::format("{} to {}", least, most),
                   describe(x.shape()));
}

Value row_major(const Value& x) {
  const Layout layout = Layout::row_major(x.shape());
  const bool whole = x.layout.offset == 0 && x.builder->function().storages[x.storage].count == x.count();
  if (whole && x.layout.is_row_major()) return x.with(layout);
  return x.builder->assemble(x.type, layout, {{x, layout}});
}

Value reshape(const Value& x, const Shape& shape) {
  if (element_count(shape) != x.count()) {
    fail<ModelError>("cannot reshape {}, which has {} elements, to {}", describe(x.shape()), x.count(),
                     describe(shape));
  }
  if (const auto layout = x.layout.reshaped(shape)) return x.with(*layout);
  const Layout layout = Layout::dense(shape, order_after_reshape(x.layout, shape));
  const std::optional<Layout> in_old_shape = layout.reshaped(x.shape());
  if (layout.is_row_major() || !in_old_shape) return row_major(x).with(Layout::row_major(shape));
  return x.builder->assemble(x.type, layout, {{x, *in_old_shape}});
}

Value unsqueeze(const Value& x, Index axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + checked_axis(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Value concat(const std::vector<Value>& parts, Index axis) {
  const Value& largest = *std::ranges::max_element(parts, {}, &Value::count);
  axis = checked_axis(axis, largest.rank());
  if (Caches* caches = largest.builder->caches(); caches && parts.size() == 2 && caches->is_past(parts[0]))
    return caches->append(parts[0], parts[1], axis);
  Shape shape = largest.shape();
  shape[axis] = 0;
  for (const Value& part : parts) {
    require_same_type(largest, part);
    Shape others = part.shape();
    if (part.rank() == largest.rank()) others[axis] = largest.size(axis);
    if (others != largest.shape()) {
      fail<ModelError>("cannot concatenate {} and {} along axis {}: all their other sizes must agree",
                       describe(largest.shape()), describe(part.shape()), axis);
    }
    shape[axis] += part.size(axis);
  }
  if (shape == largest.shape()) return largest;

  const Layout layout = Layout::dense(shape, largest.layout.memory_order());
  std::vector<Builder::Piece> pieces;
  Index start = 0;
  for (const Value& part : parts) {
    pieces.push_back({part, layout.sliced(axis, start, part.size(axis))});
    start += part.size(axis);
  }
  return largest.builder->assemble(largest.type, layout, pieces);
}

Value gather(const Value& data, const Value& indices, Index axis) {
  if (indices.type != DataType::int32 && indices.type != DataType::int64) {
    fail<ModelError>("indices must be int32 or int64, but they are {}", name_of(indices.type));
  }
  axis = checked_axis(axis, data.rank());
  if (const auto decoded = axis == 0 ? gather_blocked(data, indices) : std::nullopt) return *decoded;
  if (const Shape order = data.layout.memory_order(); indices.rank() == 1 && order != all_axes(data.rank())) {
    // Gathering in memory order keeps an image channels-last.
    return permute(gather(permute(data, order), indices, inverse_order(order)[axis]), inverse_order(order));
  }
  const Index choices = data.size(axis);
  const Shape outer = slice_of(data.shape(), 0, axis);
  const Shape inner = slice_of(data.shape(), axis + 1, data.rank());
  const Shape shape = joined(joined(outer, indices.shape()), inner);

  Builder& builder = *data.builder;
  if (builder.is_constant(indices)) {
    Shape picks = builder.elements<Index>(indices);
    for (Index& pick : picks) {
      if (pick < -choices || pick >= choices) {
        fail<ModelError>("expected indices from {} to {}, found {}", -choices, choices - 1, pick);
      }
      if (pick < 0) pick += choices;
    }
    // Consecutive indices, such as a class token's or a sequence's positions, are a view.
    const auto gap = std::ranges::adjacent_find(picks, [](Index a, Index b) { return b != a + 1; });
    if (gap == picks.end())
      return reshape(slice(data, axis, picks.empty() ? 0 : picks[0], indices.count()), shape);
  } else if (choices == 0 && indices.count() > 0) {
    fail<ModelError>("cannot gather along axis {} of {}, because that axis is empty", axis,
                     describe(data.shape()));
  }

  const Value table = around_axis(data, axis);
  const Layout picked = Layout::row_major({table.size(0), indices.count(), table.size(2)});
  return reshape(builder.emit(Gather{}, {table, reshape(indices, {indices.count()})}, data.type, picked),
                 shape);
}

Value pad_axis(Value x, Index axis, Index before, Index after, std::string_view mode, const Value& fill) {
  const bool fits = std::min(before, after) >= -x.size(axis) && std::max(before, after) <= 1 << 28;
  const Index kept = fits ? x.size(axis) + std::min<Index>(before, 0) + std::min<Index>(after, 0) : -1;
  if (kept < 0 || (kept == 0 && mode != "constant" && std::max(before, after) > 0)) {
    fail<ModelError>("cannot pad an axis of size {} by {} and {}: the pads crop too much or exceed 2^28",
                     x.size(axis), before, after);
  }
  x = slice(x, axis, std::max<Index>(-before, 0), kept);
  const auto border = [&](Index start, Index count) {
    Shape shape = x.shape();
    shape[axis] = std::max<Index>(count, 0);
    if (mode == "constant" || count <= 0) return broadcast_to(fill, shape);
    Shape sources = all_axes(count);
    for (Index& source : sources) source = border_source(mode, start + source, kept);
    return gather(x, x.builder->integers(sources), axis);
  };
  return concat({border(-before, before), x, border(kept, after)}, axis);
}

Value with_length(const Value& x, Index axis, Index length) {
  return pad_axis(x, axis, 0, length - x.size(axis), "constant", like(x, 0));
}

void require_32_bit_count(Index positions) {
  if (!std::in_range<std::int32_t>(positions))
    fail<UnsupportedError>("this op would index {} positions, but at most 2^31 - 1 are supported", positions);
}

Value iota(Builder& builder, Index count, Index trailing_axes) {
  require_32_bit_count(count);
  return reshape(builder.emit(Iota{}, {}, DataType::int32, Layout::row_major({count})),
                 joined({count}, Shape(trailing_axes, 1)));
}

Value squeeze(const Value& x, const Shape& axes) {
  Shape shape;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      shape.push_back(x.size(axis));
    } else if (x.size(axis) != 1) {
      fail<ModelError>("cannot squeeze axis {} of {}, because its size is not 1", axis, describe(x.shape()));
    }
  }
  return reshape(x, shape);
}

Value around_axis(const Value& x, Index axis) {
  return reshape(x,
                 {x.layout.axes(0, axis).count(), x.size(axis), x.layout.axes(axis + 1, x.rank()).count()});
}

Value per_channel(const Value& vector, const Value& image) {
  if (vector.shape() != Shape{image.size(1)}) {
    fail<ModelError>("expected one value for each of {} channels, found the shape {}", image.size(1),
                     describe(vector.shape()));
  }
  return reshape(vector, joined(vector.shape(), Shape(image.rank() - 2, 1)));
}

}  // namespace anygpu::detail
