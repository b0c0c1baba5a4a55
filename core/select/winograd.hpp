#pragma once

#include "select/tuning.hpp"

namespace anygpu::detail {

/// Transforms and GEMMs that do the work of a 3 x 3 convolution with fewer multiplications. Empty
/// if the instruction is no such convolution with constant float32 weights, or if that would not pay. The
/// image has unit columns.
std::vector<Instruction> by_winograd(const Instruction& conv, Function& function, const Target& target);

}  // namespace anygpu::detail
