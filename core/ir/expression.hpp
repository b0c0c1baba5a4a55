#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "anygpu/types/tensor.hpp"

namespace anygpu::detail {

/// A scalar function. Each has a body in kernels/scalar.h, shaders/scalar.glsl and core/host/scalar.cpp.
enum class Fn : std::uint8_t {
  // Leaves.
  result,   ///< What the instruction's primitive computed.
  partner,  ///< The second result of a paired MatMul.
  operand,  ///< An element of a tensor.
  literal,
  // On any type.
  convert,      ///< Float to integer truncates and saturates; NaN becomes 0.
  reinterpret,  ///< The same bits: of a float as the unsigned integer of its width, or the reverse.
  select,
  add,
  sub,
  mul,
  div,  ///< Floats are correctly rounded. Integers truncate, and dividing one by zero gives zero.
  pow,
  neg,
  abs,
  min,       ///< NaN if either side is.
  max,       ///< NaN if either side is.
  at_least,  ///< Like max, but cheaper: only a NaN on the left is kept.
  at_most,
  equal,
  less,
  less_equal,
  // On floats.
  sqrt,  ///< Correctly rounded.
  exp,
  log,
  tanh,
  erf,
  sigmoid,
  log1p,
  sin,
  cos,
  atan,
  fmod,  ///< Exact, with the sign of the dividend.
  floor,
  ceil,
  round,  ///< Ties to even.
  // On float32.
  to_float16,
  to_bfloat16,
  binade,  ///< The magnitude with its fraction bits cleared: a power of two, 0 or infinity.
  // On integers.
  bit_and,
  bit_or,
  bit_xor,
  shift_left,   ///< A count that is negative, or the width or more, shifts every bit out.
  shift_right,  ///< The same, keeping the sign.
  // On int32. Both take x, a multiplier m and an exponent e from -31 to 30, and give x * m * 2^(e - 31).
  rescale,       ///< Rounds the product with ties up, then a right shift with ties away from zero.
  rescale_once,  ///< Rounds once, with ties up.
  // On uint32.
  mul_high,
  leading_zeros,
  philox,  ///< The first word of Philox-2x32-10, from two counter words and a key.
};

enum class Domain : std::uint8_t { any, floats, integers, float32, int32, uint32 };

/// Whether a domain holds a compute type.
bool holds(Domain domain, DataType type);

struct FnInfo {
  Fn fn;
  std::string_view name;
  int arity;
  Domain domain = Domain::any;
  bool compares = false;  ///< Gives 0 or 1 as int32.
};

std::span<const FnInfo> all_functions();
const FnInfo& info_of(Fn fn);

struct Term {
  Fn fn;
  DataType type;                ///< The compute type of its value.
  std::array<int, 3> args{};    ///< Positions of earlier terms; for `operand`, which operand.
  std::uint64_t bits = 0;       ///< A literal's value, in the low bytes.
  bool is_approximate = false;  ///< A float32 div or sqrt may be the device's own, which is a few ULP off.

  bool operator==(const Term&) const = default;
};

/// Terms in order of evaluation. The last is the expression's value.
using Expression = std::vector<Term>;

/// The term whose value the one at `position` rounds to float16 or bfloat16, or else that one itself.
int unrounded(const Expression& expression, int position);

}  // namespace anygpu::detail
