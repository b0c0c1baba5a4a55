#include "select/repack.hpp"

namespace anygpu::detail {
namespace {

/// Shrinks the broadcast axes among the first `count` to size one, so that a copy does not repeat them.
Layout without_repeats(Layout layout, Index count) {
  for (Index axis = 0; axis < count; ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = 1;
  }
  return layout;
}

}  // namespace

View Repacker::copy_of(const View& source, const Layout& layout, std::vector<Region> regions) {
  const View copy = function_.allocate(source.type, layout);
  function_.storages[copy.storage].byte_shift = function_.storages[source.storage].byte_shift;
  if (function_.is_constant(source)) {
    function_.storages[copy.storage].constant = function_.storages[source.storage].constant;
    function_.storages[copy.storage].filters = function_.storages[source.storage].filters;
    function_.storages[copy.storage].packing = std::move(regions);
  } else {
    for (const auto& [from, to] : regions) add_(copy_instruction(source.with(from), copy.with(to)));
  }
  return copy;
}

View Repacker::with_unit_columns(const View& view) {
  if (view.layout.has_unit_columns()) return view;
  const Layout distinct = without_repeats(view.layout, view.rank() - 1);
  const Layout layout = Layout::row_major(distinct.shape);
  return copy_of(view, layout, {{distinct, layout}}).with(layout.broadcast_to(view.shape()));
}

View Repacker::packed(const View& matrix, Index batch_axes, Index width, bool as_bytes) {
  const Index columns = matrix.size(-1);
  Layout source = without_repeats(matrix.layout, batch_axes);
  if (as_bytes) source = source.split(-2, 4);
  const Shape batch = slice_of(source.shape, 0, batch_axes);
  const Shape k_axes = slice_of(source.shape, batch_axes, matrix.rank() - 1);
  const Index count = ceil_div(columns, width);
  const Shape shape = joined(joined(batch, {count}), joined(k_axes, {width}));
  const Layout panels = Layout::row_major(as_bytes ? joined(shape, {4}) : shape);

  const Layout by_column = (as_bytes ? panels.moved(-1, -2) : panels).moved(batch_axes, -2);
  const Index whole = columns / width;
  std::vector<Region> regions{{source.split(-1, width), by_column.sliced(-2, 0, whole)}};
  if (const Index rest = columns % width; rest != 0) {
    regions.push_back({source.sliced(-1, whole * width, rest).split(-1, rest),
                       by_column.sliced(-2, whole, 1).sliced(-1, 0, rest)});
  }
  const Shape flat = {count, element_count(k_axes), width};
  const View copy = copy_of(matrix, panels, std::move(regions));
  if (as_bytes) function_.storages[copy.storage].type = DataType::int8;
  return copy.with(Layout::row_major(joined(batch, flat))
                       .broadcast_to(joined(slice_of(matrix.shape(), 0, batch_axes), flat)));
}

View as_panels(const View& matrix, Index width) {
  Layout layout = matrix.layout;
  layout.shape.back() = round_up(matrix.size(-1), width);
  layout.strides.back() = 1;
  return matrix.with(layout.split(-1, width).moved(-2, -3));
}

}  // namespace anygpu::detail
