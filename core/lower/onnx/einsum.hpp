#pragma once

#include <string_view>
#include <vector>

#include "lower/common/builder.hpp"

namespace anygpu::detail {

/// NumPy's einsum, as matmuls of the operands from left to right.
Value einsum(std::string_view equation, const std::vector<Value>& operands);

}  // namespace anygpu::detail
