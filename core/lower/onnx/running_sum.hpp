#pragma once

#include "lower/common/builder.hpp"

namespace anygpu::detail {

/// Inclusive sums along a non-negative axis.
Value running_sum(const Value& x, Index axis);

}  // namespace anygpu::detail
