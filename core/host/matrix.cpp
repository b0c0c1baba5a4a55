#include "host/matrix.hpp"

#include "host/simd.hpp"
#include "host/simd_blocks.hpp"

namespace anygpu::detail::host {

namespace {

/// For the elements of a strided row, with room for whole vectors.
using NarrowRow = std::array<std::byte, 2 * (max_block_elements + block_lanes)>;

}  // namespace

Matrix::Matrix(const Array& array, const View& view, Index walked_axes)
    : data_(array.data),
      form_(array.form),
      type_(compute_type(view.type)),
      walk_(view.layout.axes(0, walked_axes).coalesced()),
      step_(view.size(-1) == 1 ? 1 : view.layout.stride(-1)),
      element_size_(bits_of(form_) / 8),
      has_words_(size_of(type_) == 4) {
  widen_ = simd_blocks().conversion(form_, type_);
  narrow_ = simd_blocks().conversion(type_, form_);
}

Block Matrix::block(Index row, Index column) const {
  return {data_ + offset_of(row, column) * element_size_,
          walk_.rank() == 0 ? 0 : walk_.strides[0] * element_size_};
}

void Matrix::load_row(Index offset, Index columns, std::byte* destination) const {
  if (widen_ && step_ == 1) {
    const Block source{data_ + offset * element_size_};
    widen_(&source, {destination}, 1, columns);
  } else if (step_ == 0 && has_words_) {
    auto value = form_ == type_ ? load_element<std::int32_t>(data_, offset) : 0;
    if (form_ != type_) convert({form_, data_, offset}, {type_, reinterpret_cast<std::byte*>(&value)}, 1);
    simd_blocks().fill(value, reinterpret_cast<std::int32_t*>(destination), columns);
  } else if (widen_ && form_ != type_ && columns <= max_block_elements) {
    NarrowRow row;
    convert({form_, data_, offset, step_}, {form_, row.data()}, columns);
    const Block source{row.data()};
    widen_(&source, {destination}, 1, columns);
  } else {
    convert({form_, data_, offset, step_}, {type_, destination}, columns);
  }
}

Block Matrix::load_rows(Index offset, Index row_step, Index rows, Index columns, Block scratch) const {
  const Block source{data_ + offset * element_size_, row_step * element_size_};
  if (step_ == 1 && form_ == type_) return source;
  if (row_step == 0) {
    scratch.pitch = 0;
    rows = 1;
  }
  if (step_ == 1 && widen_) {
    widen_(&source, scratch, rows, columns);
  } else if (row_step == 1 && is_transposable()) {
    simd().transpose({source.data, step_ * element_size_}, scratch, rows, columns);
  } else {
    for (Index row = 0; row < rows; ++row)
      load_row(offset + row * row_step, columns, scratch.row<std::byte>(row));
  }
  return scratch;
}

/// Rows are evenly spaced until the innermost of their axes starts again.
bool Matrix::has_even_rows(const Area& area) const {
  return walk_.rank() <= 1 || area.row % walk_.shape.back() + area.rows <= walk_.shape.back();
}

Block Matrix::load(const Area& area, Block scratch) const {
  if (has_even_rows(area)) {
    return load_rows(offset_of(area.row, area.column), walk_.rank() == 0 ? 0 : walk_.strides.back(),
                     area.rows, area.columns, scratch);
  }
  for (Index row = 0; row < area.rows; ++row)
    load_row(offset_of(area.row + row, area.column), area.columns, scratch.row<std::byte>(row));
  return scratch;
}

void Matrix::store(Block values, const Area& area) const {
  if (narrow_ && is_regular()) return narrow_(&values, block(area.row, area.column), area.rows, area.columns);
  if (is_transposed() && has_even_rows(area))
    return simd().transpose(values,
                            {data_ + offset_of(area.row, area.column) * element_size_, step_ * element_size_},
                            area.columns, area.rows);
  for (Index row = 0; row < area.rows; ++row) {
    const Block source{values.row<std::byte>(row)};
    const Index offset = offset_of(area.row + row, area.column);
    if (narrow_ && step_ == 1) {
      narrow_(&source, {data_ + offset * element_size_}, 1, area.columns);
    } else if (narrow_ && form_ != type_) {
      NarrowRow narrowed;
      narrow_(&source, {narrowed.data()}, 1, area.columns);
      convert({form_, narrowed.data()}, {form_, data_, offset, step_}, area.columns);
    } else {
      convert({type_, source.data}, {form_, data_, offset, step_}, area.columns);
    }
  }
}

}  // namespace anygpu::detail::host
