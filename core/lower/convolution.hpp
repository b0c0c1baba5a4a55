#pragma once

#include "lower/call.hpp"

// Both follow the node's attributes and add no bias. Their results are channels-last.
namespace anygpu::detail {

Value convolution(const Call& in, const Value& x, const Value& weights);
Value transposed_convolution(const Call& in, const Value& x, const Value& weights);

}  // namespace anygpu::detail
