#pragma once

#include <span>
#include <vector>

#include "host/block.hpp"
#include "ir/function.hpp"

namespace anygpu::detail::host {

/// An operand in memory, seen as rows of columns.
struct Matrix {
  /// `walked_axes` of the leading axes count as rows.
  Matrix(std::byte* array, const View& view, Index walked_axes);
  Matrix(std::byte* array, const View& view) : Matrix(array, view, view.rank() - 1) {}

  template <class T = std::byte>
  T* at(Index row, Index column = 0) const {
    return reinterpret_cast<T*>(data + (walk.offset_of(row) + column * step) * element_size);
  }

  /// Whether `block` may be used: columns are contiguous and rows evenly spaced.
  bool is_regular() const { return step == 1 && walk.rank() <= 1; }
  Block block(Index row, Index column) const {
    return {at(row, column), walk.rank() == 0 ? 0 : walk.strides[0] * element_size};
  }

  std::byte* data;
  Layout walk;
  Index step;
  Index element_size;
};

/// A rectangle of an instruction's output, within the limits of one block.
struct Area {
  Index row;
  Index column;
  Index rows;
  Index columns;
};

/// Evaluates an instruction's epilogue one term at a time over a block, and stores the outcome.
class EpilogueProgram {
 public:
  /// `arrays` are those of the instruction's reads, then its output.
  EpilogueProgram(const Instruction& instruction, std::span<std::byte* const> arrays);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }

  /// Threads may call this at once for different areas.
  void finish(Block result, const Area& area) const;

 private:
  struct Step {
    Term term;
    BlockFn function;
    std::vector<std::byte> literal;  ///< A whole row of it.
    std::array<int, 4> args{};
    int arity = 0;
  };

  /// A bias and the bounds after it are most of all epilogues, so they share one pass. The steps that they
  /// replace become idle.
  void merge_bounds(std::size_t position);

  std::vector<Step> steps_;
  std::vector<Matrix> operands_;
  Matrix output_;
  Index rows_;
  Index columns_;
};

/// Copies `count` elements of 4 or 8 bytes, with steps in elements.
void copy_row(const std::byte* from, Index from_step, std::byte* to, Index to_step, Index count,
              Index element_size);

}  // namespace anygpu::detail::host
