#include "ir/layout.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/form.hpp"

namespace anygpu::detail {
namespace {

void copy_axis(Elements<const std::byte> source, const Layout& from, Elements<std::byte> destination,
               const Layout& to, Index axis) {
  if (axis + 1 == from.rank()) return convert(source, destination, from.shape[axis]);
  for (Index i = 0; i < from.shape[axis]; ++i) {
    copy_axis(source, from, destination, to, axis + 1);
    source.first += from.strides[axis];
    destination.first += to.strides[axis];
  }
}

}  // namespace

Layout Layout::row_major(const Shape& shape) { return dense(shape, all_axes(std::ssize(shape))); }

Layout Layout::dense(const Shape& shape, const Shape& order) {
  element_count(shape);  // Rules out overflow below.
  Layout layout{shape, Shape(shape.size())};
  Index stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    layout.strides[*axis] = stride;
    stride *= std::max<Index>(shape[*axis], 1);
  }
  return layout;
}

Index Layout::offset_of(Index position) const {
  Index result = offset;
  for (Index axis = rank() - 1; axis > 0; --axis) {
    result += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return rank() == 0 ? result : result + position * strides[0];
}

std::pair<Index, Index> Layout::extent() const {
  Index low = offset;
  Index high = offset;
  for (Index axis = 0; axis < rank(); ++axis) {
    (strides[axis] < 0 ? low : high) += strides[axis] * std::max<Index>(shape[axis] - 1, 0);
  }
  return {low, high + 1};
}

Shape Layout::memory_order() const {
  // Axes of size one and broadcast axes have no place in memory, so they keep their positions.
  Shape placed;
  for (Index axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) placed.push_back(axis);
  }
  Shape sorted = placed;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](Index a, Index b) { return std::abs(strides[a]) > std::abs(strides[b]); });
  Shape order = all_axes(rank());
  for (std::size_t i = 0; i < placed.size(); ++i) order[placed[i]] = sorted[i];
  return order;
}

bool Layout::is_row_major() const {
  const Layout flat = coalesced();
  return flat.rank() == 0 || (flat.rank() == 1 && flat.strides[0] == 1);
}

Layout Layout::permuted(const Shape& order) const {
  Layout result{{}, {}, offset};
  for (const Index axis : order) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Layout Layout::moved(Index axis, Index destination) const {
  Shape order = all_axes(rank());
  order.erase(order.begin() + wrap(axis));
  order.insert(order.begin() + wrap(destination), wrap(axis));
  return permuted(order);
}

Layout Layout::sliced(Index axis, Index start, Index count, Index step) const {
  Layout result = *this;
  if (count > 0) result.offset += start * stride(axis);
  if (count > 1) result.strides[wrap(axis)] *= step;
  result.shape[wrap(axis)] = count;
  return result;
}

Layout Layout::axes(Index begin, Index end) const {
  return {slice_of(shape, wrap(begin), wrap(end)), slice_of(strides, wrap(begin), wrap(end)), offset};
}

Layout Layout::split(Index axis, Index inner) const {
  const Index position = wrap(axis);
  Layout result = *this;
  result.shape[position] = inner;
  result.shape.insert(result.shape.begin() + position, size(axis) / inner);
  result.strides.insert(result.strides.begin() + position, stride(axis) * inner);
  return result;
}

Layout Layout::broadcast_to(const Shape& target) const {
  if (broadcast_shapes(shape, target) != target) {
    fail<ModelError>("expected a shape that broadcasts to {}, found {}", describe(target), describe(shape));
  }
  Layout result{target, Shape(target.size(), 0), offset};
  const Index added = result.rank() - rank();
  for (Index axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) result.strides[added + axis] = strides[axis];
  }
  return result;
}

Layout Layout::without_repeats(Index count) const {
  Layout result = *this;
  for (Index axis = 0; axis < count; ++axis) {
    if (strides[axis] == 0) result.shape[axis] = std::min<Index>(shape[axis], 1);
  }
  return result;
}

Layout Layout::coalesced() const {
  Layout result{{}, {}, offset};
  for (Index axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (result.rank() > 0 && result.strides.back() == strides[axis] * shape[axis]) {
      result.shape.back() *= shape[axis];
      result.strides.back() = strides[axis];
    } else {
      result.shape.push_back(shape[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& target) const {
  if (count() == 0) return row_major(target);
  // Each new axis must come out of one evenly strided run of the old ones.
  Layout runs = coalesced();
  Layout result{target, Shape(target.size(), 0), offset};
  for (Index axis = result.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    if (runs.shape.back() % target[axis] != 0) return std::nullopt;
    result.strides[axis] = runs.strides.back();
    runs.shape.back() /= target[axis];
    runs.strides.back() *= target[axis];
    if (runs.shape.back() == 1) runs = runs.axes(0, -1);
  }
  return result;
}

std::string Layout::key() const { return fmt::format("{}{}{}", describe(shape), describe(strides), offset); }

Shape inverse_order(const Shape& order) {
  Shape inverse(order.size());
  for (Index i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

void copy_elements(DataType source_form, const std::byte* source, const Layout& from, DataType form,
                   std::byte* destination, const Layout& to) {
  if (from.count() == 0) return;                // Its other axes may be of any length.
  const Shape shape = joined({1}, from.shape);  // A scalar gains the one axis that the loop needs.
  const Layout read = from.broadcast_to(shape);
  const Layout written = to.broadcast_to(shape);
  copy_axis({source_form, source, from.offset, read.stride(-1)}, read,
            {form, destination, to.offset, written.stride(-1)}, written, 0);
}

}  // namespace anygpu::detail
