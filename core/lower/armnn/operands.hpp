#pragma once

#include "base/encoding.hpp"
#include "lower/common/call.hpp"

// Between a quantised tensor's codes, its steps (codes less the zero point, as int32) and its real values.
namespace anygpu::detail {

Value steps_of(const Value& codes, const Encoding& encoding);
inline Value steps_of(const Call& in, Input input) { return steps_of(in[input], in.encoding(input)); }

/// Adds the zero point and saturates, within a range of codes if one is given.
Value codes_of(const Value& steps, const Encoding& encoding);
Value codes_of(const Value& steps, const Encoding& encoding, std::pair<double, double> range);

/// An input's real values: float32 if it is quantised, else the input itself.
Value real_input(const Call& in, Input input);
/// Real values in an encoding, with ties away from zero. A plain encoding leaves them as they are.
Value encoded(const Value& real, const Encoding& encoding);

/// Values of one input, perhaps rearranged, in the encoding of an output.
Value recoded(const Call& in, const Value& codes, Input input = 0, std::size_t output = 0);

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

/// Throws UnsupportedError unless the inputs are all quantised or all plain, and so is the result.
bool are_quantized(const Call& in, std::size_t inputs);

struct DynamicallyQuantized {
  Value centered;
  Value scale;
};

/// TFLite's dynamic-range quantisation to int8. The elements along `axes` share a scale, which follows from
/// their range.
DynamicallyQuantized quantize_dynamically(const Value& x, const Shape& axes, bool asymmetric);

/// A layer's image with its channels last, whichever layout its node has, and the way back.
Value channels_last(const Call& in, const Value& image);
Value in_own_layout(const Call& in, const Value& image);

}  // namespace anygpu::detail
