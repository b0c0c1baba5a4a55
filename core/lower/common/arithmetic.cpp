#include "lower/common/arithmetic.hpp"

#include <algorithm>
#include <numbers>

#include "base/fail.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// To the nearest 8-bit float, with ties to even. What is too large becomes infinite, or NaN in e4m3.
Value to_float8(const Value& x, DataType type) {
  const bool is_wide = type == float8_e5m2;
  const Value unit =
      clamp(apply(Fn::binade, {x}), is_wide ? 0x1p-14 : 0x1p-6, 0x1p16) * (is_wide ? 0.25 : 0.125);
  const Value nearest = round(x / unit) * unit;
  return retyped(where(abs(nearest) > (is_wide ? 57344 : 448), x * (is_wide ? INFINITY : NAN), nearest),
                 type);
}

}  // namespace

Value wrapped(const Value& x) {
  if (x.type == boolean || is_float(x.type) || storage_type(x.type) == x.type) return x;
  const auto [low, high] = range_of(x.type);
  const Value wide = retyped(x, int32);
  const Value mask = like(wide, high - low);
  return retyped(low == 0 ? wide & mask : ((wide - low) & mask) + low, x.type);
}

void require_same_type(const Value& a, const Value& b) {
  if (a.type != b.type) {
    fail<ModelError>("the operands must have one type, but they are {} and {}; cast one of them",
                     name_of(a.type), name_of(b.type));
  }
}

void require_float(const Value& x) {
  if (!is_float(x.type))
    fail<ModelError>("this op needs floating-point tensors, but it was given {}", name_of(x.type));
}

Value apply(Fn fn, const std::vector<Value>& operands) {
  const FnInfo& info = info_of(fn);
  const Value& first = operands.front();
  if (is_float8(first.type))
    fail<UnsupportedError>("arithmetic on {} is not supported; cast it to float16 or float32 first",
                           name_of(first.type));
  for (const Value& operand : operands) require_same_type(first, operand);
  if (!holds(info.domain, storage_type(first.type))) {
    fail<ModelError>("this op needs {} tensors, but it was given {}",
                     is_float(first.type) ? "integer or bool" : "floating-point", name_of(first.type));
  }
  return wrapped(first.builder->map(fn, operands, info.compares ? boolean : first.type));
}

Value rounded(const Value& x) {
  return is_half(x.type) ? x.builder->map(x.type == float16 ? Fn::to_float16 : Fn::to_bfloat16, {x}, x.type)
                         : x;
}

Value cast(const Value& x, DataType type) {
  if (x.type == type) return x;
  if (type == boolean) return logical_not(equal(x, like(x, 0)));
  if (is_float8(type)) return to_float8(cast(x, float32), type);
  if (is_half(type)) return rounded(retyped(cast(x, float32), type));
  if (storage_type(x.type) == storage_type(type)) return wrapped(retyped(x, type));
  return wrapped(x.builder->map(Fn::convert, {x}, type));
}

Value byte_operand(const Value& x, double low) {
  x.builder->function().storages[x.storage].byte_shift = -128 - static_cast<int>(low);
  return retyped(x, DataType::int16);
}

Value where(const Value& condition, const Value& if_true, const Value& if_false) {
  if (condition.type != boolean)
    fail<ModelError>("the condition must be a bool tensor, but it is {}", name_of(condition.type));
  require_same_type(if_true, if_false);
  return condition.builder->map(Fn::select, {condition, if_true, if_false}, if_true.type);
}

Value logical_not(const Value& x) { return apply(Fn::bit_xor, {x, x.builder->scalar(1, boolean)}); }

Value round_ties_away(const Value& x) {
  const Value whole = floor(abs(x));
  const Value size = where(abs(x) - whole < 0.5, whole, whole + 1);
  return where(x < 0, -size, size);
}

Value gelu(const Value& x, bool approximate) {
  using namespace std::numbers;
  const Value curve = approximate ? tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi))
                                  : apply(Fn::erf, {x * (1 / sqrt2)});
  return x * 0.5 * (curve + 1);
}

Value numbers(Builder& builder, const std::vector<double>& values, DataType type) {
  return visit_storage_type(type, [&]<class T>(T) {
    std::vector<T> stored(values.size());
    std::ranges::transform(values, stored.begin(), saturating_cast<T, double>);
    return retyped(builder.constant(make_constant({std::ssize(values)}, stored)), type);
  });
}

Value power(const Value& base, const Value& exponent) {
  // Multiplying is exact where a GPU's pow is not, and far cheaper.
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
