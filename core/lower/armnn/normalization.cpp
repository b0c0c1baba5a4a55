// Layers that reduce or normalise.
// Those with no integer form in LiteRT compute on real values, as Arm NN does.
#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "lower/armnn/fixed_point.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/armnn/tables.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pooling.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// TFLite's lists may repeat an axis, and its empty one reduces nothing.
Shape reduced_axes(const Call& in) {
  constexpr Input axes_input{1, "axes"};
  const Value& x = in[0];
  Shape axes = in.list(axes_input, "axes").value_or(Shape{});
  if (axes.empty() && !in.has(axes_input)) return all_axes(x.rank());
  for (Index& axis : axes) axis = checked_axis(axis, x.rank());
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Value quantized_sum(const Call& in, const Shape& axes, bool average) {
  const Index count = std::max<Index>(in[0].layout.permuted(axes).count(), 1);
  Multiplier ratio = Multiplier::of(double{in.encoding(0).scale()} / in.result().scale());
  if (count > (in[0].type == int16 ? 1 << 15 : 1 << 23)) {
    const Value sums = reduce(Fn::add, cast(to_centered(in, 0), int64), axes);
    return rescale_as_doubles(
        sums, {std::ldexp(ratio.mantissa, ratio.exponent - 31) / static_cast<double>(average ? count : 1)});
  }
  if (average) {
    const int shift = std::min(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 1,
                               31 + ratio.exponent);
    ratio = {static_cast<std::int32_t>((Index{ratio.mantissa} << shift) / count), ratio.exponent - shift};
  }
  return rescale(in, reduce(Fn::add, to_centered(in, 0), axes), ratio);
}

template <bool average>
Outputs sum(const Call& in) {
  const Shape axes = reduced_axes(in);
  const Value y = are_quantized(in, 1) ? from_centered(quantized_sum(in, axes, average), in.result())
                  : average            ? mean(in[0], axes)
                                       : reduce(Fn::add, in[0], axes);
  return in.flag("keep_dims") ? y : squeeze(y, axes);
}

Outputs reduce_op(const Call& in) {
  const std::string_view how = in.choice("combine", {"max", "min", "mul"});
  const Shape axes = reduced_axes(in);
  const Value y = reduce(how == "max" ? Fn::max : how == "min" ? Fn::min : Fn::mul, in[0], axes);
  return in.flag("keep_dims") ? y : squeeze(y, axes);
}

Outputs arg_min_max(const Call& in) {
  constexpr Input x_input{0, "input"};
  constexpr Input axis_input{1, "axis"};
  const Index axis = checked_axis(
      in.has(axis_input) ? saturating_cast<Index>(in.number(axis_input)) : in.integer("axis", -1),
      in[x_input].rank());
  const Value x = in.encoding(x_input).quantization.scales.size() > 1 ? real_input(in, x_input) : in[x_input];
  enum Function : std::uint8_t { min, max };  // Numbered as layer::ArgMinMax::Function is.
  return squeeze(extreme_position(in.integer("function", min) == min ? Fn::min : Fn::max, x, axis), {axis});
}

/// In 1/256 or 1/65536, from exponentials in Q0.31 that are summed in Q12.19.
Value softmax_of_bytes(const Call& in, const Value& distances, Index axis, float beta) {
  constexpr FixedPoint wide{32};
  const Multiplier to_q5 = Multiplier::of(std::min(beta * 0x1p26 * in.encoding(0).scale(), 0x1p30 - 1));
  const Value each = all_values(in.builder(), uint8);
  const Value in_reach = each < std::floor(std::ldexp(31, 26 - to_q5.exponent)) + 1;
  const Value table = where(in_reach, wide.exp_of_negative(rescale(in, -each, to_q5), 5), like(each, 0));

  const Value powers = look_up(table, distances, uint8);
  const Value terms = ((powers >> 11) + 1) >> 1;
  Value sums = reduce(Fn::add, terms, {axis});
  // A sum that overflows leaves every share small enough to round to 0.
  if (distances.size(axis) > 4095)
    sums = where(reduce(Fn::add, cast(terms, float32), {axis}) > 0x1p30, like(sums, 0x1p30), sums);
  const Scaled inverse = reciprocal(sums);
  const int bits = 8 * static_cast<int>(size_of(in.result().type));
  return ((wide.multiply(inverse.mantissa, powers) >> ((11 - bits) - inverse.exponent)) + 1) >> 1;
}

/// In 1/32768.
Value softmax_of_shorts(const Call& in, const Value& distances, Index axis, float beta) {
  Builder& builder = in.builder();
  const Value exps = interpolated_table<double>(
      builder, [](double x) { return std::exp(x); }, 10.0 / 65535, 32767, 2.0 / 65535);
  const Value inverses = interpolated_table<double>(
      builder, [](double x) { return 1 / (1 + x); }, 1.0 / 65535, -32768, 2.0 / 65535);
  const Value scaled =
      rescale(in, -distances, Multiplier::of(in.encoding(0).scale() * beta / (10.0 / 65535)));
  const Value powers = cast(look_up(exps, clamp(scaled + 32767, -32768, 32767), int16), int32);
  const Value sums = reduce(Fn::add, powers, {axis});
  const Value zeros = leading_zeros(sums);
  const Value fraction = (((sums << (zeros - 1)) >> 13) + 1) >> 1;
  const Value inverse = cast(look_up(inverses, clamp(fraction - 0x1.8p16, -32768, 32767), int16), int32);
  return at_least((((powers * inverse) >> (30 - zeros)) + 1) >> 1, 0);
}

Outputs softmax(const Call& in) {
  const Index axis = checked_axis(in.integer("axis", -1), in[0].rank());
  const float beta = in.real("beta", 1);
  const Encoding result = in.result();
  const bool has_shorts = in[0].type == int16;
  const bool is_long = in[0].size(axis) > (result.type == int16 ? (has_shorts ? 65535 : 4095) : max_elements);
  if (!are_quantized(in, 1) || is_long || beta <= 0) {
    return from_real(normalize_along({Normalize::softmax}, real_input(in, 0) * beta, axis), result);
  }
  const auto [low, high] = range_of(result.type);
  const double unit = has_shorts ? 0x1p-15 : 1 / (high - low + 1);
  if (std::abs(result.scale() / unit - 1) > 1e-3 || result.zero_point() != (has_shorts ? 0 : low)) {
    fail<ModelError>(
        "the result of a quantised softmax must have the scale {} and the zero point {}, but it has {}", unit,
        has_shorts ? 0 : low, describe(result.quantization));
  }
  const Value quantized = cast(in[0], int32);
  return from_centered((has_shorts ? softmax_of_shorts : softmax_of_bytes)(
                           in, reduce(Fn::max, quantized, {axis}) - quantized, axis, beta),
                       result);
}

Outputs l2_normalization(const Call& in) {
  const Index axis =
      checked_axis(in.flag("channels_first") ? std::max<Index>(in[0].rank() - 3, 0) : -1, in[0].rank());
  if (are_quantized(in, 1) && size_of(in[0].type) == 1 && in.result().scale() == 0x1p-7F &&
      in[0].size(axis) <= 1 << 15) {
    const Value x = to_centered(in, 0);
    const Scaled inverse = inverse_sqrt(reduce(Fn::add, x * x, {axis}));
    const bool is_signed = in[0].type == int8;
    return activated(in, from_centered(rescale(in, is_signed ? x : x * 128, inverse.mantissa,
                                               inverse.exponent + (is_signed ? 7 : 0)),
                                       in.result()));
  }
  const Value x = real_input(in, 0);
  return activated(
      in, from_real(x / sqrt(at_least(reduce(Fn::add, x * x, {axis}), in.real("eps", 1e-12F))), in.result()));
}

Outputs batch_normalization(const Call& in) {
  constexpr Input x_input{0, "input"};
  constexpr Input mean_input{1, "mean"};
  constexpr Input variance_input{2, "variance"};
  constexpr Input beta_input{3, "beta"};
  constexpr Input gamma_input{4, "gamma"};
  const Value x = move_axis(channels_last(in, real_input(in, x_input)), -1, 1);
  const auto parameter = [&](Input input) { return per_channel(cast(real_input(in, input), x.type), x); };
  const Value scale = parameter(gamma_input) / sqrt(parameter(variance_input) + in.real("eps", 1e-4F));
  return from_real(
      in_own_layout(in,
                    move_axis(x * scale + (parameter(beta_input) - parameter(mean_input) * scale), 1, -1)),
      in.result());
}

Outputs instance_normalization(const Call& in) {
  const Value x = move_axis(channels_last(in, real_input(in, 0)), -1, 1);
  const Value y = normalize({Normalize::standardize, in.real("eps", 1e-12F)}, x, 2) * in.real("gamma", 1) +
                  in.real("beta", 0);
  return from_real(in_own_layout(in, move_axis(y, 1, -1)), in.result());
}

Outputs local_normalization(const Call& in) {
  if (in.flag("local_contrast"))
    fail<UnsupportedError>("the method local_contrast is not supported, only local_brightness");
  const Value x = channels_last(in, real_input(in, 0));
  require_float(x);
  const Index radius = std::min(in.integer("radius", 0), std::ranges::max(x.shape()));
  if (radius < 0) fail<ModelError>("the window's radius must not be negative, but it is {}", radius);
  // Across channels, they take the place of a line of pixels.
  const bool within = in.flag("within");
  const Value squares =
      within ? move_axis(x * x, -1, 1) : reshape(x * x, {x.layout.axes(0, -1).count(), 1, x.size(-1)});
  const std::size_t axes = within ? 2 : 1;
  const Geometry geometry({.size = Shape(axes, 2 * radius + 1), .pads = Shape(2 * axes, radius)},
                          squares.shape());
  const Value base =
      reshape(pool(Fn::add, squares, geometry), x.shape()) * in.real("alpha", 0) + in.real("k", 0);
  return from_real(in_own_layout(in, x / power(base, like(x, in.real("beta", 0)))), in.result());
}

constexpr OpRow normalization_rows[] = {
    {"armnn.Mean", 1, 2, "axes keep_dims", sum<true>},
    {"tflite.Sum", 2, 2, "keep_dims", sum<false>},
    {"tflite.Reduce", 2, 2, "combine keep_dims", reduce_op},
    {"armnn.ArgMinMax", 1, 2, "axis function", arg_min_max},
    {"armnn.Softmax", 1, 1, "axis beta", softmax},
    {"armnn.L2Normalization", 1, 1, "activation channels_first eps", l2_normalization},
    {"armnn.BatchNormalization", 5, 5, "channels_first eps", batch_normalization},
    {"armnn.InstanceNormalization", 1, 1, "beta channels_first eps gamma", instance_normalization},
    {"armnn.Normalization", 1, 1, "alpha beta channels_first k local_contrast radius within",
     local_normalization},
};

}  // namespace

std::span<const OpRow> normalization_layers() { return normalization_rows; }

}  // namespace anygpu::detail
