#pragma once

#include <vector>

#include "host/matrix.hpp"

namespace anygpu::detail::host {

/// Evaluates an instruction's epilogue one term at a time over a block, and stores the outcome.
class EpilogueProgram {
 public:
  EpilogueProgram(const Instruction& instruction, Arrays arrays);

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

}  // namespace anygpu::detail::host
