#pragma once

#include "lower/geometry.hpp"

// Both take ONNX's order of axes and add no bias. Their results are channels-last.
namespace anygpu::detail {

/// Those that `convolution` handles, for the op table.
inline constexpr std::string_view convolution_attributes =
    "auto_pad dilations group kernel_shape pads strides";

Value convolution(WindowRule rule, const Value& x, const Value& weights);
Value transposed_convolution(WindowRule rule, const Value& x, const Value& weights);

}  // namespace anygpu::detail
