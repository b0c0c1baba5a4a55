#pragma once

#include "lower/common/geometry.hpp"

// These take ONNX's order of axes and add no bias. Their results are channels-last.
namespace anygpu::detail {

/// Checks that the weights fit the image, and sets the rule's window size to theirs.
Geometry convolution_geometry(WindowRule& rule, const Shape& image, const Shape& weights);

Value convolution(WindowRule rule, const Value& x, const Value& weights);
Value transposed_convolution(WindowRule rule, const Value& x, const Value& weights);

}  // namespace anygpu::detail
