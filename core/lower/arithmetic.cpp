#include "lower/arithmetic.hpp"

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Value retyped(Value x, DataType type) {
  x.type = type;
  return x;
}

/// Brings the 32-bit result of 8- or 16-bit arithmetic back into its type's range.
Value wrapped(const Value& x) {
  if (x.type == boolean || storage_type(x.type) == x.type) return x;
  const double range = size_of(x.type) == 1 ? 256 : 65536;
  const Value wide = retyped(x, int32);
  const auto low_bits = [&](const Value& value) {
    return apply(Fn::bit_and, {value, like(value, range - 1)});
  };
  const bool is_signed = x.type == int8 || x.type == int16;
  return retyped(is_signed ? low_bits(wide + range / 2) - range / 2 : low_bits(wide), x.type);
}

}  // namespace

void require_same_type(const Value& a, const Value& b) {
  if (a.type != b.type) {
    fail<ModelError>("expected operands of one type, found {} and {}", name_of(a.type), name_of(b.type));
  }
}

void require_float(const Value& x) {
  if (!is_float(x.type)) fail<ModelError>("expected a floating-point tensor, found {}", name_of(x.type));
}

Value apply(Fn fn, const std::vector<Value>& operands) {
  const FnInfo& info = info_of(fn);
  const Value& first = operands.front();
  for (const Value& operand : operands) require_same_type(first, operand);
  if (info.domain == Domain::floats) require_float(first);
  if (info.domain == Domain::integers && is_float(first.type)) {
    fail<ModelError>("expected an integer or bool tensor, found {}", name_of(first.type));
  }
  return wrapped(first.builder->map(fn, operands, info.compares ? boolean : first.type));
}

Value cast(const Value& x, DataType type) {
  if (x.type == type) return x;
  if (type == boolean) return logical_not(equal(x, like(x, 0)));
  if (storage_type(x.type) == storage_type(type)) return wrapped(retyped(x, type));
  return wrapped(x.builder->map(Fn::convert, {x}, type));
}

Value where(const Value& condition, const Value& if_true, const Value& if_false) {
  if (condition.type != boolean)
    fail<ModelError>("expected a bool condition, found {}", name_of(condition.type));
  require_same_type(if_true, if_false);
  return condition.builder->map(Fn::select, {condition, if_true, if_false}, if_true.type);
}

Value logical_not(const Value& x) { return apply(Fn::bit_xor, {x, x.builder->scalar(1, boolean)}); }

Value power(const Value& base, const Value& exponent) {
  // Products are exact where a GPU's pow is not, and far cheaper.
  if (exponent.builder->is_constant(exponent) && exponent.count() == 1 && exponent.rank() <= base.rank()) {
    const double degree = exponent.builder->elements<double>(exponent)[0];
    if (degree == 1) return base;
    if (degree == 2) return base * base;
    if (degree == 3) return base * base * base;
    if (degree == 0.5 && is_float(base.type)) return sqrt(base);
  }
  const DataType common = is_float(exponent.type) && !is_float(base.type) ? exponent.type : base.type;
  return cast(apply(Fn::pow, {cast(base, common), cast(exponent, common)}), base.type);
}

}  // namespace anygpu::detail
