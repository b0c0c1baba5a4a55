#pragma once

#include "lower/common/geometry.hpp"

// These take ONNX's order of axes and add no bias. Their results are channels-last.
namespace anygpu::detail {

/// Those that `convolution` handles, for the op table.
inline constexpr std::string_view convolution_attributes =
    "auto_pad dilations group kernel_shape pads strides";

Value convolution(WindowRule rule, const Value& x, const Value& weights);
Value transposed_convolution(WindowRule rule, const Value& x, const Value& weights);

/// The gradients of a `convolution` of an image of this shape with weights of that one, given that of its
/// result.
Value data_gradient(WindowRule rule, const Value& gradient, const Value& weights, const Shape& image);
Value weight_gradient(WindowRule rule, const Value& image, const Value& gradient, const Shape& weights);

}  // namespace anygpu::detail
