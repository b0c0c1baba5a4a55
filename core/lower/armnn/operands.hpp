#pragma once

#include "base/encoding.hpp"
#include "lower/common/call.hpp"
#include "lower/common/integer_products.hpp"

// How a layer reads its operands and writes its results: in their own quantisation, layout and fused
// activation. A centered value is a quantised value less its zero point, as int32.
namespace anygpu::detail {

Value to_centered(const Value& quantized, const Encoding& encoding);
inline Value to_centered(const Call& in, Input input) { return to_centered(in[input], in.encoding(input)); }

/// The same for a matmul or a convolution. Values of at most 8 bits give int16, and stay as they are stored.
Value product_operand(const Value& quantized, const Encoding& encoding);

/// Adds the zero point and saturates, within a range of quantised values if one is given.
Value from_centered(const Value& centered, const Encoding& encoding);
Value from_centered(const Value& centered, const Encoding& encoding, std::pair<double, double> range);

/// An input's real values: float32 if it is quantised, else the input itself.
Value real_input(const Call& in, Input input);
/// Quantises real values, with ties away from zero. A plain encoding leaves them as they are.
Value from_real(const Value& real, const Encoding& encoding);

/// Converts values of one input, perhaps rearranged, to the encoding of an output.
Value requantized(const Call& in, const Value& quantized, Input input = 0, std::size_t output = 0);

/// The stored value of an input that stands for a real 0.
Value zero_of(const Call& in, Input input);

/// The values of the attribute "activation". They are TFLite's, with the sigmoid that Arm NN's LSTM adds.
struct FusedActivation {
  enum : std::uint8_t { none, relu, relu1, relu6, tanh, sign_bit, sigmoid };
};

/// For messages about an activation that an op does not support.
std::string_view describe_activation(Index activation);

/// The node's fused activation. Throws UnsupportedError unless it is a clamp.
Clamp clamp_of(const Call& in);
/// Applies the fused activation to values in the result's encoding.
Value activated(const Call& in, const Value& y);

/// Whether the result and the first `inputs` inputs are quantised. Throws UnsupportedError if only some are.
bool are_quantized(const Call& in, std::size_t inputs);

struct DynamicallyQuantized {
  QuantizedValue bytes;
  Value scale;
};

/// TFLite's dynamic-range quantisation to int8. The elements along `axes` share a scale, which follows from
/// their range.
DynamicallyQuantized quantize_dynamically(const Value& x, const Shape& axes, bool asymmetric);

/// A layer's image with its channels last, whichever layout its node has, and the way back.
Value channels_last(const Call& in, const Value& image);
Value in_own_layout(const Call& in, const Value& image);

}  // namespace anygpu::detail
