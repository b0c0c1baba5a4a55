#include "lower/armnn/binary_arithmetic.hpp"

#include <fmt/format.h>

#include <variant>

#include "base/fail.hpp"
#include "lower/armnn/fixed_point.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;
using Parameters = op::BinaryArithmetic;

/// A field that is one number, and the attribute that holds it in a node.
struct NumberField {
  std::string_view attribute;
  std::variant<Parameters::Function Parameters::*, Parameters::Broadcast Parameters::*,
               std::int32_t Parameters::*, std::int64_t Parameters::*, float Parameters::*>
      member;
};

constexpr NumberField number_fields[] = {
    {"function", &Parameters::function},
    {"input1_offset", &Parameters::input1_offset},
    {"input2_offset", &Parameters::input2_offset},
    {"output_offset", &Parameters::output_offset},
    {"left_shift", &Parameters::left_shift},
    {"input1_multiplier", &Parameters::input1_multiplier},
    {"input1_shift", &Parameters::input1_shift},
    {"input2_multiplier", &Parameters::input2_multiplier},
    {"input2_shift", &Parameters::input2_shift},
    {"output_multiplier", &Parameters::output_multiplier},
    {"output_shift", &Parameters::output_shift},
    {"quantized_activation_min", &Parameters::quantized_activation_min},
    {"quantized_activation_max", &Parameters::quantized_activation_max},
    {"float_activation_min", &Parameters::float_activation_min},
    {"float_activation_max", &Parameters::float_activation_max},
    {"int64_activation_min", &Parameters::int64_activation_min},
    {"int64_activation_max", &Parameters::int64_activation_max},
    {"broadcast_category", &Parameters::broadcast_category},
};

/// The type of the attribute that holds a field.
template <class Field>
using Held = std::conditional_t<std::is_same_v<Field, float>, float, Index>;

bool is_fast(const Parameters& how) {
  return how.broadcast_category == Parameters::first_input_fast ||
         how.broadcast_category == Parameters::second_input_fast;
}

std::string_view category_name(Parameters::Broadcast category) {
  switch (category) {
    case Parameters::not_computed: return "not_computed";
    case Parameters::same_shapes: return "same_shapes";
    case Parameters::first_input_fast: return "first_input_fast";
    case Parameters::second_input_fast: return "second_input_fast";
    case Parameters::generic: return "generic";
  }
  return "invalid";
}

/// The selector merges the axes of a five-fold broadcast as it does any others, so they need only be checked.
void check_broadcast(const Parameters& stated, const Shape& a, const Shape& b) {
  Parameters found;
  classify_broadcast(found, a, b);
  if (stated.broadcast_category == Parameters::not_computed ||
      stated.broadcast_category == Parameters::generic)
    return;
  if (stated.broadcast_category == found.broadcast_category &&
      (!is_fast(found) || stated.broadcast_shape == found.broadcast_shape))
    return;
  fail<ModelError>(
      "operands of {} and {} have the broadcast category {} and shape [{}], but the descriptor states "
      "{} and [{}]; use BinaryArithmetic::derive, or state not_computed",
      describe(a), describe(b), category_name(found.broadcast_category),
      fmt::join(found.broadcast_shape, ", "), category_name(stated.broadcast_category),
      fmt::join(stated.broadcast_shape, ", "));
}

Value of_quantized(const Call& in, const Parameters& how) {
  Value y = cast(in[0], int32) + how.input1_offset;
  Value b = cast(in[1], int32) + how.input2_offset;
  if (how.function > Parameters::mul)
    fail<UnsupportedError>("div and pow are not supported on {}, only add, sub and mul", name_of(in[0].type));
  if (how.function == Parameters::mul) {
    y = y * b;
  } else {
    if (how.left_shift < 0 || how.left_shift > 30)
      fail<ModelError>("'left_shift' must be from 0 to 30, but it is {}", how.left_shift);
    if (how.output_shift > 0)
      fail<UnsupportedError>("add and sub support only an 'output_shift' of 0 or less, but it is {}",
                             how.output_shift);
    y = rescale(in, y << how.left_shift, Multiplier{how.input1_multiplier, how.input1_shift});
    b = rescale(in, b << how.left_shift, Multiplier{how.input2_multiplier, how.input2_shift});
    y = how.function == Parameters::add ? y + b : y - b;
  }
  y = rescale(in, y, Multiplier{how.output_multiplier, how.output_shift}) + how.output_offset;

  const DataType type = in.result().type;
  const auto [low, high] = range_of(type);
  y = clamp(y, std::clamp<double>(how.quantized_activation_min, low, high),
            std::clamp<double>(how.quantized_activation_max, low, high));
  return retyped(y, type);
}

Value of_plain(const Call& in, const Parameters& how) {
  constexpr std::array functions{Fn::add, Fn::sub, Fn::mul, Fn::div};
  if (how.function == Parameters::pow) require_float(in[0]);
  const Value y = how.function == Parameters::pow ? power(in[0], in[1])
                                                  : apply(functions.at(how.function), {in[0], in[1]});
  if (is_float(y.type)) return clamp(y, how.float_activation_min, how.float_activation_max);
  if (y.type == int32) return clamp(y, how.quantized_activation_min, how.quantized_activation_max);
  const auto limit = [&](Index value) { return reshape(in.builder().integers({value}), {}); };
  return apply(Fn::at_most,
               {apply(Fn::at_least, {y, limit(how.int64_activation_min)}), limit(how.int64_activation_max)});
}

}  // namespace

Attributes attributes_of(const Parameters& descriptor) {
  Attributes attributes{
      {"broadcast_shape", Shape(descriptor.broadcast_shape.begin(), descriptor.broadcast_shape.end())}};
  for (const NumberField& field : number_fields) {
    const auto store = [&]<class Field>(Field Parameters::* member) {
      attributes.emplace(field.attribute, static_cast<Held<Field>>(descriptor.*member));
    };
    std::visit(store, field.member);
  }
  return attributes;
}

Parameters binary_arithmetic_of(const Node& node) {
  Parameters how;
  for (const NumberField& field : number_fields) {
    const auto load = [&]<class Field>(Field Parameters::* member) {
      how.*member = static_cast<Field>(node.required<Held<Field>>(field.attribute));
    };
    std::visit(load, field.member);
  }
  std::copy_n(node.required<Shape>("broadcast_shape").begin(), 5, how.broadcast_shape.begin());
  return how;
}

void classify_broadcast(Parameters& how, Shape a, Shape b) {
  const Index rank = std::ssize(broadcast_shapes(a, b));
  a = joined(Shape(rank - a.size(), 1), a);
  b = joined(Shape(rank - b.size(), 1), b);
  how.broadcast_shape = {};
  how.broadcast_category = Parameters::same_shapes;
  if (a == b) return;

  const bool first_repeats = *std::mismatch(a.rbegin(), a.rend(), b.rbegin()).first == 1;
  if (!first_repeats) std::swap(a, b);
  std::array<Index, 5> folds{1, 1, 1, 1, 1};
  Index axis = rank - 1;
  for (int fold = 4; fold >= 0; --fold) {
    const auto belongs = [&] {
      return fold == 3 ? a[axis] == 1 : fold == 1 ? b[axis] == 1 : a[axis] == b[axis];
    };
    for (; axis >= 0 && belongs(); --axis) folds[fold] *= fold == 3 ? b[axis] : a[axis];
  }
  how.broadcast_category = axis >= 0       ? Parameters::generic
                           : first_repeats ? Parameters::first_input_fast
                                           : Parameters::second_input_fast;
  if (axis < 0) how.broadcast_shape = folds;
}

Parameters derive_arithmetic(Parameters::Function function, const Encoding& a, const Encoding& b,
                             const Encoding& result, Clamp clamp) {
  Parameters how{function};
  const auto set_range = [&]<class T>(T& low, T& high, const Encoding& encoding) {
    const auto range = range_of(clamp, encoding);
    low = saturating_cast<T>(range.first);
    high = saturating_cast<T>(range.second);
  };
  set_range(how.float_activation_min, how.float_activation_max, {float32});
  set_range(how.int64_activation_min, how.int64_activation_max, {int64});
  set_range(how.quantized_activation_min, how.quantized_activation_max,
            result.is_quantized() ? result : Encoding{int32});
  if (!result.is_quantized()) return how;

  const auto split = [](std::int32_t& mantissa, std::int32_t& shift, double ratio) {
    mantissa = Multiplier::of(ratio).mantissa;
    shift = Multiplier::of(ratio).exponent;
  };
  how.input1_offset = -a.zero_point();
  how.input2_offset = -b.zero_point();
  how.output_offset = result.zero_point();
  if (function == Parameters::mul) {
    split(how.output_multiplier, how.output_shift, double{a.scale()} * b.scale() / result.scale());
    return how;
  }
  const double common = 2.0 * std::max(a.scale(), b.scale());
  how.left_shift = a.type == int16 ? 15 : 20;
  split(how.input1_multiplier, how.input1_shift, a.scale() / common);
  split(how.input2_multiplier, how.input2_shift, b.scale() / common);
  split(how.output_multiplier, how.output_shift, common / std::ldexp(double{result.scale()}, how.left_shift));
  return how;
}

Value binary_arithmetic(const Call& in, const Parameters& how) {
  require_same_type(in[0], in[1]);
  check_broadcast(how, in[0].shape(), in[1].shape());
  const DataType type = in[0].type;
  if (type == uint8 || type == int8 || type == int16) return of_quantized(in, how);
  if (is_float(type) || type == int32 || type == int64) return of_plain(in, how);
  fail<UnsupportedError>("{} operands are not supported, only uint8, int8, int16, int32, int64 and floats",
                         name_of(type));
}

}  // namespace anygpu::detail
