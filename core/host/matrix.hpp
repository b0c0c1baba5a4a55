#pragma once

#include <span>

#include "host/block.hpp"
#include "ir/function.hpp"

namespace anygpu::detail::host {

struct Array {
  std::byte* data;
  DataType form;
};

/// Those of an instruction's reads, then of its output.
using Arrays = std::span<const Array>;

/// A rectangle of a matrix, within the limits of one block.
struct Area {
  Index row;
  Index column;
  Index rows;
  Index columns;
};

/// An operand in memory, seen as rows of columns.
class Matrix {
 public:
  /// `walked_axes` of the leading axes count as rows.
  Matrix(const Array& array, const View& view, Index walked_axes);
  Matrix(const Array& array, const View& view) : Matrix(array, view, view.rank() - 1) {}

  Index rows() const { return walk_.count(); }
  Index step() const { return step_; }
  DataType form() const { return form_; }
  const std::byte* data() const { return data_; }
  Index offset_of(Index row, Index column = 0) const { return walk_.offset_of(row) + column * step_; }

  /// `T` is an element of its form.
  template <class T>
  T* at(Index row, Index column = 0) const {
    return reinterpret_cast<T*>(data_) + offset_of(row, column);
  }

  Index integer_at(Index row, Index column = 0) const {
    return load_as<Index>(form_, data_, offset_of(row, column));
  }

  /// Whether `block` may be used: its columns are contiguous and its rows evenly spaced.
  bool is_regular() const { return step_ == 1 && walk_.rank() <= 1 && element_size_ > 0; }
  Block block(Index row, Index column) const;
  /// Whether it is the rows that lie side by side, in a form that is quick to transpose.
  bool is_transposed() const { return walk_.rank() > 0 && walk_.strides.back() == 1 && is_transposable(); }

  /// These convert between the form and the compute type. `load` returns the area, which lies in `scratch`
  /// unless it can be used in place.
  Block load(const Area& area, Block scratch) const;
  void load_row(Index offset, Index columns, std::byte* destination) const;
  /// Of rows that are `row_step` elements apart.
  Block load_rows(Index offset, Index row_step, Index rows, Index columns, Block scratch) const;
  void store(Block values, const Area& area) const;

 private:
  bool is_transposable() const { return step_ > 1 && form_ == type_ && element_size_ == 4; }
  bool has_even_rows(const Area& area) const;

  std::byte* data_;
  DataType form_;
  DataType type_;
  Layout walk_;
  Index step_;
  Index element_size_;  ///< 0 for less than a byte.
  bool has_words_;      ///< Its compute type has 32 bits.
  BlockFn widen_ = nullptr;
  BlockFn narrow_ = nullptr;
};

}  // namespace anygpu::detail::host
