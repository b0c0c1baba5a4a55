#include "ir/expression.hpp"

#include "base/data_type.hpp"

namespace anygpu::detail {
namespace {

using enum Domain;

constexpr auto functions = std::to_array<FnInfo>({
    {Fn::result, "result", 0},
    {Fn::partner, "partner", 0},
    {Fn::operand, "operand", 0},
    {Fn::literal, "literal", 0},
    {Fn::convert, "convert", 1},
    {Fn::reinterpret, "reinterpret", 1},
    {Fn::select, "select", 3},
    {Fn::add, "add", 2},
    {Fn::sub, "sub", 2},
    {Fn::mul, "mul", 2},
    {Fn::div, "div", 2},
    {Fn::pow, "pow", 2},
    {Fn::neg, "neg", 1},
    {Fn::abs, "abs", 1},
    {Fn::min, "min", 2},
    {Fn::max, "max", 2},
    {Fn::at_least, "at_least", 2},
    {Fn::at_most, "at_most", 2},
    {Fn::equal, "equal", 2, any, true},
    {Fn::less, "less", 2, any, true},
    {Fn::less_equal, "less_equal", 2, any, true},
    {Fn::sqrt, "sqrt", 1, floats},
    {Fn::exp, "exp", 1, floats},
    {Fn::log, "log", 1, floats},
    {Fn::tanh, "tanh", 1, floats},
    {Fn::erf, "erf", 1, floats},
    {Fn::sigmoid, "sigmoid", 1, floats},
    {Fn::log1p, "log1p", 1, floats},
    {Fn::sin, "sin", 1, floats},
    {Fn::cos, "cos", 1, floats},
    {Fn::atan, "atan", 1, floats},
    {Fn::fmod, "fmod", 2, floats},
    {Fn::floor, "floor", 1, floats},
    {Fn::ceil, "ceil", 1, floats},
    {Fn::round, "round", 1, floats},
    {Fn::to_float16, "to_float16", 1, float32},
    {Fn::to_bfloat16, "to_bfloat16", 1, float32},
    {Fn::binade, "binade", 1, float32},
    {Fn::bit_and, "bit_and", 2, integers},
    {Fn::bit_or, "bit_or", 2, integers},
    {Fn::bit_xor, "bit_xor", 2, integers},
    {Fn::shift_left, "shift_left", 2, integers},
    {Fn::shift_right, "shift_right", 2, integers},
    {Fn::rescale, "rescale", 3, int32},
    {Fn::rescale_once, "rescale_once", 3, int32},
    {Fn::mul_high, "mul_high", 2, uint32},
    {Fn::leading_zeros, "leading_zeros", 1, uint32},
    {Fn::philox, "philox", 3, uint32},
});

constexpr bool follows_the_enum() {
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (static_cast<std::size_t>(functions[i].fn) != i) return false;
  }
  return true;
}
static_assert(follows_the_enum());

}  // namespace

bool holds(Domain domain, DataType type) {
  switch (domain) {
    case floats: return is_float(type);
    case integers: return !is_float(type);
    case float32: return type == DataType::float32;
    case int32: return type == DataType::int32;
    case uint32: return type == DataType::uint32;
    default: return true;
  }
}

std::span<const FnInfo> all_functions() { return functions; }

const FnInfo& info_of(Fn fn) { return functions.at(static_cast<std::size_t>(fn)); }

int unrounded(const Expression& expression, int position) {
  while (expression[position].fn == Fn::to_float16 || expression[position].fn == Fn::to_bfloat16)
    position = expression[position].args[0];
  return position;
}

}  // namespace anygpu::detail
