#pragma once

#include <span>

#include "select/select.hpp"

namespace anygpu::detail {

/// Stores the inputs of matmuls and convolutions as float16, where all their users can take that. Sums, the
/// inputs of norms, elementwise chains and the function's inputs and outputs stay in float32.
void store_as_f16(std::span<const Legalized> instructions, Function& function);

}  // namespace anygpu::detail
