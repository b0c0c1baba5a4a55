#include "select/repack.hpp"

#include "select/legalize.hpp"

namespace anygpu::detail {

View Repacker::copy_of(const View& source, const Layout& layout, std::vector<Region> regions,
                       std::optional<DataType> form) {
  View copy = function_.allocate(source.type, layout);
  Storage& storage = function_.storages[copy.storage];
  if (function_.is_constant(source)) {
    storage.form = form.value_or(function_.form_of(source));
    storage.constant = function_.storages[source.storage].constant;
    storage.filters = function_.storages[source.storage].filters;
    storage.packing = std::move(regions);
  } else {
    storage.form = writable_form(form.value_or(function_.form_of(source)));
    for (const auto& [from, to] : regions)
      add_(copy_instruction(source.uncentered().with(from), copy.with(to)));
  }
  copy.zero_point = source.zero_point;
  return copy;
}

/// A row-major copy that does not repeat the rows that are broadcast.
View Repacker::with_pitch(const View& view, Index multiple, std::optional<DataType> form) {
  Layout source = view.layout.without_repeats(view.rank() - 1);
  const Index columns = view.size(-1);
  Layout padded = source;
  padded.shape.back() = round_up(columns, multiple);
  padded = Layout::row_major(padded.shape);
  // Copying the padding too, from whatever follows a row, lets a kernel store whole words.
  if (!function_.is_constant(view) && source.stride(-1) == 1) source.shape = padded.shape;
  const View copy = copy_of(view, padded, {{source, padded.sliced(-1, 0, source.size(-1))}}, form);
  return copy.with(padded.sliced(-1, 0, columns).broadcast_to(view.shape()));
}

View Repacker::with_unit_columns(const View& view) {
  return view.layout.has_unit_columns() ? view : with_pitch(view, 1, std::nullopt);
}

View Repacker::widened(const View& view) {
  if (!is_narrow(function_.form_of(view))) return view;
  // Rows that overlap, as a convolution's lines do, stay so.
  const auto [low, high] = view.layout.extent();
  if (view.count() == 0 || high - low > view.count()) return with_pitch(view, 1, compute_type(view.type));
  const Layout span = Layout::row_major({high - low});
  const View copy = copy_of(view, span, {{{span.shape, span.strides, low}, span}}, compute_type(view.type));
  return copy.with({view.shape(), view.layout.strides, view.layout.offset - low});
}

View Repacker::with_word_rows(const View& view) {
  return has_aligned_rows(view.layout, 4) ? view : with_pitch(view, 4, std::nullopt);
}

View Repacker::packed(const View& matrix, Index batch_axes, Index width) {
  const Index columns = matrix.size(-1);
  const Layout source = matrix.layout.without_repeats(batch_axes);
  const Shape batch = slice_of(source.shape, 0, batch_axes);
  const Shape k_axes = slice_of(source.shape, batch_axes, matrix.rank() - 1);
  const Index count = ceil_div(columns, width);
  const Layout panels = Layout::row_major(joined(joined(batch, {count}), joined(k_axes, {width})));

  const Layout by_column = panels.moved(batch_axes, -2);
  const Index whole = columns / width;
  std::vector<Region> regions{{source.split(-1, width), by_column.sliced(-2, 0, whole)}};
  if (const Index rest = columns % width; rest != 0) {
    regions.push_back({source.sliced(-1, whole * width, rest).split(-1, rest),
                       by_column.sliced(-2, whole, 1).sliced(-1, 0, rest)});
  }
  const Shape flat = {count, element_count(k_axes), width};
  return copy_of(matrix, panels, std::move(regions))
      .with(Layout::row_major(joined(batch, flat))
                .broadcast_to(joined(slice_of(matrix.shape(), 0, batch_axes), flat)));
}

View as_panels(const View& matrix, Index width) {
  Layout layout = matrix.layout;
  layout.shape.back() = round_up(matrix.size(-1), width);
  layout.strides.back() = 1;
  return matrix.with(layout.split(-1, width).moved(-2, -3));
}

}  // namespace anygpu::detail
