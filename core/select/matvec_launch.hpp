#pragma once

#include "select/select.hpp"

namespace anygpu::detail {

inline constexpr Index most_matvec_rows = 8;

/// Whether a MatMul has taken on a norm or a second matrix, which only the matrix-vector kernel can do.
inline bool is_merged_product(const Instruction& instruction) {
  return instruction.is<MatMul>() && instruction.inputs.size() > 2;
}

/// For a legalised MatMul: whether it multiplies a few rows of floats by weights, in whole steps.
bool suits_matvec(const Instruction& product, const Function& function, const Target& target);

Step matvec_launch(const Instruction& product, const Function& function, const Target& target);

}  // namespace anygpu::detail
