#pragma once

#include <algorithm>
#include <vector>

#include "host/chain.hpp"
#include "host/matrix.hpp"

namespace anygpu::detail::host {

/// Evaluates an instruction's epilogue over a block, one term or chain at a time, and stores the outcome.
class EpilogueProgram {
 public:
  EpilogueProgram(const Instruction& instruction, Arrays arrays);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }

  bool transposes() const {
    return output_.is_transposed() || std::ranges::any_of(operands_, &Matrix::is_transposed);
  }

  /// Threads may call this at once for different areas.
  void finish(Block result, const Area& area, Block partner = {}) const;
  /// The outcome, without storing it. It lasts until the thread's next call.
  Block evaluate(Block result, const Area& area) const { return run(result, {}, area, false); }

 private:
  /// A term, or a chain that ends in it. The other terms of a chain do nothing themselves.
  struct Step {
    Term term;
    BlockFn function = nullptr;
    std::vector<std::byte> literal = {};  ///< A whole row of it.
    std::vector<Link> chain = {};
    int chain_source = 0;
  };

  void link(std::size_t position, const std::vector<int>& readers);
  /// With `stores`, the last step must be a chain, and the outcome goes straight to the output.
  Block run(Block result, Block partner, const Area& area, bool stores) const;

  std::vector<Step> steps_;
  std::vector<Matrix> operands_;
  Matrix output_;
  Index rows_;
  Index columns_;
  bool ends_in_output_ = false;  ///< The last step is a chain that stores its own result.
};

}  // namespace anygpu::detail::host
