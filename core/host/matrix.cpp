#include "host/matrix.hpp"

#include <algorithm>

#include "host/simd.hpp"

namespace anygpu::detail::host {

Matrix::Matrix(const Array& array, const View& view, Index walked_axes)
    : data_(array.data),
      form_(array.form),
      type_(compute_type(view.type)),
      walk_(view.layout.axes(0, walked_axes).coalesced()),
      step_(view.size(-1) == 1 ? 1 : view.layout.stride(-1)),
      element_size_(bits_of(form_) / 8) {
  if (form_ == type_ || step_ != 1) return;
  widen_ = simd().conversion(form_, type_);
  narrow_ = simd().conversion(type_, form_);
}

Block Matrix::block(Index row, Index column) const {
  return {data_ + offset_of(row, column) * element_size_, walk_.rank() == 0 ? 0 : walk_.strides[0] * element_size_};
}

void Matrix::load_row(Index offset, Index columns, std::byte* destination) const {
  if (widen_) {
    const Block source{data_ + offset * element_size_};
    widen_(&source, {destination}, 1, columns);
  } else if (step_ == 0 && size_of(type_) == 4) {
    std::uint32_t value = 0;
    convert({form_, data_, offset}, {type_, reinterpret_cast<std::byte*>(&value)}, 1);
    std::fill_n(reinterpret_cast<std::uint32_t*>(destination), columns, value);
  } else {
    convert({form_, data_, offset, step_}, {type_, destination}, columns);
  }
}

Block Matrix::load(const Area& area, Block scratch) const {
  if (is_computed_in_place()) return block(area.row, area.column);
  const bool are_rows_alike = walk_.rank() == 0 || (walk_.rank() == 1 && walk_.strides[0] == 0);
  if (are_rows_alike) scratch.pitch = 0;
  const Index rows = are_rows_alike ? 1 : area.rows;
  if (widen_ && is_regular()) {
    const Block source = block(area.row, area.column);
    widen_(&source, scratch, rows, area.columns);
    return scratch;
  }
  for (Index row = 0; row < rows; ++row)
    load_row(offset_of(area.row + row, area.column), area.columns, scratch.row<std::byte>(row));
  return scratch;
}

void Matrix::store(Block values, const Area& area) const {
  if (narrow_ && is_regular()) return narrow_(&values, block(area.row, area.column), area.rows, area.columns);
  for (Index row = 0; row < area.rows; ++row) {
    const Block source{values.row<std::byte>(row)};
    const Index offset = offset_of(area.row + row, area.column);
    if (narrow_) {
      narrow_(&source, {data_ + offset * element_size_}, 1, area.columns);
    } else {
      convert({type_, source.data}, {form_, data_, offset, step_}, area.columns);
    }
  }
}

}  // namespace anygpu::detail::host
