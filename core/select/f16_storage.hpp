#pragma once

#include <span>

#include "select/select.hpp"

namespace anygpu::detail {

/// At most so many products are summed in float16. A longer run would overflow sooner and round more.
inline constexpr Index f16_run = 64;

/// Stores the inputs of matmuls and convolutions as float16, where all their users can take that. Sums, the
/// inputs of norms, elementwise chains and the function's inputs and outputs stay in float32.
void store_as_f16(std::span<Legalized> instructions, Function& function);

}  // namespace anygpu::detail
