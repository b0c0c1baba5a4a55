#pragma once

#include "anygpu/types/arithmetic.hpp"
#include "lower/common/call.hpp"

namespace anygpu::detail {

inline constexpr std::string_view binary_arithmetic_attributes =
    "function input1_offset input2_offset output_offset left_shift input1_multiplier input1_shift "
    "input2_multiplier input2_shift output_multiplier output_shift quantized_activation_min "
    "quantized_activation_max float_activation_min float_activation_max int64_activation_min "
    "int64_activation_max broadcast_category broadcast_shape";

Attributes attributes_of(const op::BinaryArithmetic& descriptor);
op::BinaryArithmetic binary_arithmetic_of(const Node& node);

/// The parameters for operands and a result in these encodings.
op::BinaryArithmetic derive_arithmetic(op::BinaryArithmetic::Function function, const Encoding& a,
                                       const Encoding& b, const Encoding& result, Clamp clamp);

/// Sets the broadcast category and shape for operands of these shapes.
void classify_broadcast(op::BinaryArithmetic& how, Shape a, Shape b);

/// Of the node's first two inputs.
Value binary_arithmetic(const Call& in, const op::BinaryArithmetic& how);

}  // namespace anygpu::detail
