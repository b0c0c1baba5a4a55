// Layers that combine two tensors element by element, and those that change a tensor's encoding.
#include "lower/common/arithmetic.hpp"

#include "base/fail.hpp"
#include "lower/armnn/binary_arithmetic.hpp"
#include "lower/armnn/fixed_point.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/armnn/operands.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;
using Parameters = op::BinaryArithmetic;

/// Empty unless the scale is a power of two, as nearly as LiteRT asks.
std::optional<int> power_of(const Encoding& encoding) {
  const float power = std::log2(encoding.scale());
  return std::abs(power - std::round(power)) < 1e-3F ? std::optional(static_cast<int>(std::round(power)))
                                                     : std::nullopt;
}

/// TFLite adds int16 by shifts alone if the file allows it and the scales do.
std::optional<Value> sum_by_shifts(const Call& in, bool subtract) {
  if (!in.flag("power_of_two") || in[0].type != int16) return std::nullopt;
  const auto [a, b, y] =
      std::tuple(power_of(in.encoding(0)), power_of(in.encoding(1)), power_of(in.result()));
  if (!a || !b || !y || std::max(*a, *b) != *y || std::min(*a, *b) < *y - 30) return std::nullopt;
  const Value first = rounding_shift(to_centered(in, 0), *y - *a);
  const Value second = rounding_shift(to_centered(in, 1), *y - *b);
  return from_centered(subtract ? first - second : first + second, in.result(),
                       range_of(clamp_of(in), in.result()));
}

Value quantized_quotient(const Call& in) {
  const Value divisor = to_centered(in, 1);
  const Value x = where(divisor < 0, -to_centered(in, 0), to_centered(in, 0));
  const Scaled inverse = reciprocal(at_least(abs(divisor), 1));
  const Value headroom = leading_zeros(where(x < 0, -1 - x, x)) - 1;
  const Multiplier ratio =
      Multiplier::of(in.encoding(0).scale() / (in.encoding(1).scale() * in.result().scale()));
  const Value exponent = inverse.exponent - headroom + ratio.exponent;
  const Value y = rescale(in, rescale(in, x << headroom, inverse.mantissa, like(x, 0)),
                          like(x, ratio.mantissa), clamp(exponent, -31, 0));
  // What is divided by 0, or is too large for that, saturates.
  const Value huge = clamp(x, -1, 1) * 0x1p20;
  const Value centered = where(equal(divisor, 0) | (exponent > 0), huge,
                               where(exponent < -31, like(x, 0), clamp(y, -0x1p20, 0x1p20)));
  return from_centered(centered, in.result(), range_of(clamp_of(in), in.result()));
}

template <Parameters::Function function, Fn plain>
Outputs arithmetic(const Call& in) {
  require_same_type(in[0], in[1]);
  if (!are_quantized(in, 2)) {
    const Value y = apply(plain, {in[0], in[1]});
    const auto [low, high] = range_of(clamp_of(in), in.result());
    // In TFLite even no activation keeps floats finite.
    return is_float(y.type) && in.node().find<Index>("activation") ? clamp(y, low, high) : activated(in, y);
  }
  if (function == Parameters::div) return quantized_quotient(in);
  if (const auto sum = sum_by_shifts(in, function == Parameters::sub)) return *sum;
  if (const double ratio = double{in.encoding(0).scale()} * in.encoding(1).scale() / in.result().scale();
      function == Parameters::mul && saturates(ratio))
    return activated(
        in,
        from_centered(rescale(in, to_centered(in, 0) * to_centered(in, 1), std::vector{ratio}), in.result()));
  Parameters how = derive_arithmetic(function, in.encoding(0), in.encoding(1), in.result(), clamp_of(in));
  if (in.flag("float32_ratio")) {
    const Multiplier ratio =
        Multiplier::of(in.encoding(0).scale() * in.encoding(1).scale() / in.result().scale());
    how.output_multiplier = ratio.mantissa;
    how.output_shift = ratio.exponent;
  }
  return binary_arithmetic(in, how);
}

Outputs squared_difference(const Call& in) {
  if (!are_quantized(in, 2)) return (in[0] - in[1]) * (in[0] - in[1]);
  const int shift = in[0].type == int16 ? 0 : 7;
  const double common = 2.0 * std::max(in.encoding(0).scale(), in.encoding(1).scale());
  const auto aligned = [&](Input input) {
    return rescale(in, to_centered(in, input) << shift, Multiplier::of(in.encoding(input).scale() / common));
  };
  const Value difference = aligned(0) - aligned(1);
  const double ratio = common * common / std::ldexp(double{in.result().scale()}, 2 * shift);
  return from_centered(rescale(in, difference * difference, Multiplier::of(ratio)), in.result());
}

template <Fn fn>
Outputs extreme(const Call& in) {
  return apply(fn, {requantized(in, in[0], 0), requantized(in, in[1], 1)});
}

Outputs prelu(const Call& in) {
  constexpr Input x_input{0, "input"};
  constexpr Input alpha_input{1, "alpha"};
  if (!are_quantized(in, 1))
    return where(in[x_input] < 0, in[x_input] * cast(real_input(in, alpha_input), in[x_input].type),
                 in[x_input]);
  const float scale = in.encoding(x_input).scale();
  const Value x = to_centered(in, x_input);
  const Value below = rescale(in, x * to_centered(in, alpha_input),
                              Multiplier::of(scale * in.encoding(alpha_input).scale() / in.result().scale()));
  return from_centered(where(x < 0, below, rescale(in, x, Multiplier::of(scale / in.result().scale()))),
                       in.result());
}

/// Numbered as layer::Comparison::Operation is.
struct Comparison {
  enum : std::uint8_t { equal, greater, greater_or_equal, less, less_or_equal, not_equal };
};

Value compare(const Call& in, Index operation) {
  require_same_type(in[0], in[1]);
  // TFLite compares real values to 8 fraction bits.
  const auto operand = [&](Input input) {
    if (!in.flag("fixed_point") || !in.encoding(input).is_quantized()) return real_input(in, input);
    return rescale(in, to_centered(in, input) << 8, Multiplier::of(in.encoding(input).scale()));
  };
  const Value a = operand(0);
  const Value b = operand(1);
  switch (operation) {
    case Comparison::equal: return equal(a, b);
    case Comparison::greater: return b < a;
    case Comparison::greater_or_equal: return apply(Fn::less_equal, {b, a});
    case Comparison::less: return a < b;
    case Comparison::less_or_equal: return apply(Fn::less_equal, {a, b});
    case Comparison::not_equal: return logical_not(equal(a, b));
    default:
      throw ModelError("'operation' is invalid: it must be one of the values of Comparison::Operation");
  }
}

Outputs quantize_layer(const Call& in) {
  if (!in.result().is_quantized())
    fail<ModelError>(
        "Quantize needs a quantised type for the result; give the output a scale and a zero point");
  if (!in.encoding(0).quantization.scales.empty()) return requantized(in, in[0]);
  require_float(in[0]);
  return from_real(in[0], in.result());
}

Outputs dequantize_layer(const Call& in) {
  const Value real = real_input(in, 0);
  if (!is_float(real.type))
    fail<ModelError>("cannot dequantise {} that has no scale; the input must be quantised or float16",
                     name_of(real.type));
  return cast(real, float32);
}

template <DataType from, DataType to>
Outputs convert(const Call& in) {
  if (in[0].type != from)
    fail<ModelError>("expected an input of type {}, found {}", name_of(from), name_of(in[0].type));
  return cast(in[0], to);
}

constexpr OpRow arithmetic_rows[] = {
    {"cker.BinaryArithmetic", 2, 2, binary_arithmetic_attributes,
     [](const Call& in) -> Outputs { return binary_arithmetic(in, binary_arithmetic_of(in.node())); }},
    {"armnn.Addition", 2, 2, "activation power_of_two", arithmetic<Parameters::add, Fn::add>},
    {"armnn.Subtraction", 2, 2, "activation power_of_two", arithmetic<Parameters::sub, Fn::sub>},
    {"armnn.Multiplication", 2, 2, "activation float32_ratio", arithmetic<Parameters::mul, Fn::mul>},
    {"armnn.Division", 2, 2, "activation", arithmetic<Parameters::div, Fn::div>},
    {"tflite.SquaredDifference", 2, 2, "", squared_difference},
    {"armnn.Maximum", 2, 2, "", extreme<Fn::max>},
    {"armnn.Minimum", 2, 2, "", extreme<Fn::min>},
    {"armnn.Prelu", 2, 2, "", prelu},
    {"armnn.Comparison", 2, 2, "operation fixed_point",
     [](const Call& in) -> Outputs { return compare(in, in.integer("operation", Comparison::equal)); }},
    {"armnn.Greater", 2, 2, "", [](const Call& in) -> Outputs { return compare(in, Comparison::greater); }},
    {"armnn.Quantize", 1, 1, "", quantize_layer},
    {"armnn.Dequantize", 1, 1, "", dequantize_layer},
    {"armnn.ConvertFp16ToFp32", 1, 1, "", convert<float16, float32>},
    {"armnn.ConvertFp32ToFp16", 1, 1, "", convert<float32, float16>},
};

}  // namespace

std::span<const OpRow> arithmetic_layers() { return arithmetic_rows; }

}  // namespace anygpu::detail
