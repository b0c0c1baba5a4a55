#include "lower/common/arithmetic.hpp"

#include <algorithm>
#include <numbers>

#include "base/fail.hpp"
#include "base/minifloat.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// To the nearest value of the format, with ties to even. What is too large becomes infinite, or NaN if the
/// format has no infinity, or its largest value if it has neither.
Value to_minifloat(Value x, DataType type) {
  const Minifloat format = Minifloat::of(type);
  if (format.specials == Minifloat::none)
    x = where(is_nan(x), like(x, -0.0), clamp(x, -format.largest, format.largest));
  const Value unit = clamp(apply(Fn::binade, {x}), std::ldexp(1, 1 - format.bias), 0x1p16) *
                     std::ldexp(1, -format.fraction_bits);
  Value nearest = round(x / unit) * unit;
  if (format.specials == Minifloat::nan_at_minus_zero) nearest = nearest + 0;
  const double beyond = format.specials == Minifloat::as_ieee ? INFINITY : NAN;
  return retyped(where(abs(nearest) > format.largest, x * beyond, nearest), type);
}

}  // namespace

Value wrapped(const Value& x) {
  if (x.type == boolean || is_float(x.type) || compute_type(x.type) == x.type) return x;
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
  if (is_minifloat(first.type))
    fail<UnsupportedError>("arithmetic on {} is not supported; cast it to float16 or float32 first",
                           name_of(first.type));
  for (const Value& operand : operands) require_same_type(first, operand);
  if (!holds(info.domain, compute_type(first.type))) {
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
  if (type == float8_e8m0) return to_power_of_two(cast(x, float32), "up", true);
  if (is_minifloat(type)) return to_minifloat(cast(x, float32), type);
  if (is_half(type)) return rounded(retyped(cast(x, float32), type));
  if (compute_type(x.type) == compute_type(type)) return wrapped(retyped(x, type));
  return wrapped(x.builder->map(Fn::convert, {x}, type));
}

Value cast_within_range(const Value& x, DataType type) {
  if (!is_minifloat(type) || type == float8_e8m0 || x.type == type) return cast(x, type);
  const double largest = Minifloat::of(type).largest;
  return cast(clamp(cast(x, float32), -largest, largest), type);
}

Value to_power_of_two(const Value& x, std::string_view rounding, bool saturates) {
  // The exponents run from -127, which as a float32 is subnormal, to 127.
  const Value size = abs(x);
  const Value below = apply(Fn::binade, {size});
  const Value goes_up = rounding == "up" ? below < size : logical_not(size < below * 1.5);
  const Value power = rounding == "down" ? below : where(goes_up, below * 2, below);
  const Value inside = where(size < 0x1p-126, like(x, 0x1p-127), power);
  return retyped(where(is_nan(x), x, where(inside > 0x1p127, like(x, saturates ? 0x1p127 : NAN), inside)),
                 float8_e8m0);
}

Value where(const Value& condition, const Value& if_true, const Value& if_false) {
  if (condition.type != boolean)
    fail<ModelError>("the condition must be a bool tensor, but it is {}", name_of(condition.type));
  require_same_type(if_true, if_false);
  return condition.builder->map(Fn::select, {condition, if_true, if_false}, if_true.type);
}

Value logical_not(const Value& x) { return apply(Fn::bit_xor, {x, x.builder->scalar(1, boolean)}); }

Value atan2(const Value& y, const Value& x) {
  using std::numbers::pi;
  const auto has_minus_sign = [](const Value& each) { return (each < 0) | (like(each, 1) / each < 0); };
  const Value slope =
      where(equal(y, 0) & equal(x, x), like(y, 0), where(equal(abs(y), abs(x)), like(y, 1), abs(y / x)));
  const Value acute = apply(Fn::atan, {slope});
  const Value angle = where(has_minus_sign(x), pi - acute, acute);
  return where(has_minus_sign(y), -angle, angle);
}

Value round_ties_away(const Value& x) {
  // Adding a whole half would round the number just below a half up to 1.
  const Value size =
      floor(abs(x) + (x.type == float64 ? std::nextafter(0.5, 0.0) : std::nextafter(0.5F, 0.0F)));
  return where(x < 0, -size, size);
}

Value gelu(const Value& x, bool approximate) {
  using namespace std::numbers;
  const Value curve = approximate ? tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi))
                                  : apply(Fn::erf, {x * (1 / sqrt2)});
  return x * 0.5 * (curve + 1);
}

Value numbers(Builder& builder, const std::vector<double>& values, DataType type) {
  return visit_compute_type(type, [&]<class T>(T) {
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
