#pragma once

#include "lower/common/call.hpp"
#include "lower/common/integer_products.hpp"
#include "lower/common/quantization.hpp"

// What ONNX's quantised ops share with ONNX Runtime's own.
namespace anygpu::detail {

/// Shapes a scale or zero point to broadcast against `x`. It may be per tensor, per axis or per block.
Value spread_along(const Value& parameter, const Value& x, Index axis, Index block = 0);

QuantizeRule quantize_rule(DataType type, DataType precision = DataType::float32);

/// The inputs that make up one quantised operand.
struct QuantizedInputs {
  Input values;
  Input zero_point;
};

/// Its zero point may vary along `axis`.
QuantizedValue quantized_operand(const Call& in, const QuantizedInputs& inputs, Index axis);

}  // namespace anygpu::detail
