#pragma once

#include "lower/common/builder.hpp"

namespace anygpu::detail {

/// The same bits as another type of the same width. A NaN of fewer than 32 bits does not keep its payload.
Value reinterpreted(const Value& x, DataType type);

}  // namespace anygpu::detail
