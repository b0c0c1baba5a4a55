#include "lower/armnn/fixed_point.hpp"

#include <numbers>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

constexpr FixedPoint wide{32};

/// One number for each ratio.
template <class Part>
Value row_of(const Value& like_this, const std::vector<double>& ratios, Part part) {
  std::vector<double> parts;
  parts.reserve(ratios.size());
  for (const double ratio : ratios) parts.push_back(part(ratio));
  const Value row = numbers(*like_this.builder, parts, like_this.type);
  return parts.size() == 1 ? row.with(Layout{}) : row;
}

/// Word 1 or 0 of a ratio's mantissa, which is shifted up to fill 64 bits.
double mantissa_word(double ratio, int word) {
  int exponent = 0;
  return static_cast<std::uint32_t>(
      static_cast<std::uint64_t>(std::ldexp(std::frexp(ratio, &exponent), 64)) >> 32 * word);
}

}  // namespace

Value rescale(const Call& in, const Value& x, const Value& mantissa, const Value& exponent) {
  return apply(in.node().single_rounding ? Fn::rescale_once : Fn::rescale, {x, mantissa, exponent});
}

Value rescale(const Call& in, const Value& x, Multiplier multiplier) {
  if (multiplier.exponent < -31 || multiplier.exponent > 30)
    fail<ModelError>("a multiplier's shift must be from -31 to 30, but it is {}", multiplier.exponent);
  return rescale(in, x, like(x, multiplier.mantissa), like(x, multiplier.exponent));
}

Value rescale(const Call& in, const Value& x, const std::vector<double>& ratios) {
  if (std::ranges::any_of(ratios, saturates)) {
    std::vector<double> others = ratios;
    std::ranges::replace_if(others, saturates, 0);
    return rescale(in, x, others) +
           cast(clamp(x, -1, 1) *
                    row_of(x, ratios, [](double ratio) { return saturates(ratio) ? 1 << 20 : 0; }),
                int32);
  }
  const Value mantissa = row_of(x, ratios, [](double ratio) { return Multiplier::of(ratio).mantissa; });
  const Value exponent = row_of(x, ratios, [](double ratio) { return Multiplier::of(ratio).exponent; });
  if (x.type == int32) return rescale(in, x, mantissa, exponent);
  const Value scaled = (x * at_most(((mantissa >> 15) + 1) >> 1, 0x7fff) << at_least(exponent - 14, 0) >>
                        at_least(14 - exponent, 0)) +
                       1;
  return cast(clamp(scaled >> 1, -0x1p30, 0x1p30), int32);
}

Value rescale_as_doubles(const Value& x, const std::vector<double>& ratios) {
  // The magnitude's mantissa, shifted up to fill two words.
  const Value size = abs(x);
  const Value word = cast(size, uint32);
  Value upper = word;
  Value lower = like(word, 0);
  Value skipped = like(word, 32);
  if (x.type == int64) {
    const Value top = cast(size >> 32, uint32);
    upper = where(top > 0, top, word);
    lower = where(top > 0, word, lower);
    skipped = where(top > 0, like(word, 0), skipped);
  }
  const Value zeros = apply(Fn::leading_zeros, {upper});
  upper = x.type == int64 ? upper << zeros | lower >> (32 - zeros) : upper << zeros;

  // The top two words of the product.
  const Value high = row_of(word, ratios, [](double ratio) { return mantissa_word(ratio, 1); });
  const Value low = row_of(word, ratios, [](double ratio) { return mantissa_word(ratio, 0); });
  const auto mul_high = [](const Value& a, const Value& b) { return apply(Fn::mul_high, {a, b}); };
  Value first = mul_high(upper, high);
  Value second = upper * high;
  const auto add = [&](const Value& term) {
    second = second + term;
    first = first + cast(second < term, uint32);
  };
  add(mul_high(upper, low));
  if (x.type == int64) {
    lower = lower << zeros;
    const Value third = upper * low + lower * high;
    add(mul_high(lower, high));
    add(cast(third < upper * low, uint32) + cast(third + mul_high(lower, low) < third, uint32));
  }
  // A double keeps 53 bits, and rounding to those may carry the product up to a tie.
  add(like(word, 512) << (first >> 31));

  const Value exponent =
      row_of(cast(word, int32), ratios, [](double ratio) { return std::ilogb(ratio) + 1; });
  const Value doubled = first >> cast(at_least(cast(zeros + skipped, int32) - exponent - 33, 2), uint32);
  const Value nearest = cast((doubled + 1) >> 1, int32);
  return where(x < 0, -nearest, nearest);
}

Value rounding_shift(const Value& x, int count) {
  if (count == 0) return x;
  const double mask = std::ldexp(1, count) - 1;
  return (x >> count) + cast((x & mask) - cast(x < 0, x.type) > std::floor(mask / 2), x.type);
}

Value leading_zeros(const Value& x) { return cast(apply(Fn::leading_zeros, {cast(x, uint32)}), int32); }

double FixedPoint::one() const { return std::ldexp(1, bits - 1) - 1; }

Value FixedPoint::constant(const Value& like_this, double real, int whole_bits) const {
  return like(like_this, std::round(std::ldexp(std::round(std::ldexp(real, 31 - whole_bits)), bits - 32)));
}

Value FixedPoint::multiply(const Value& a, const Value& b) const {
  return bits == 32 ? apply(Fn::rescale, {a, b, like(a, 0)}) : at_most((a * b + 0x1p14) >> 15, one());
}

Value FixedPoint::saturating_shift(const Value& x, int count) const {
  const double limit = std::ldexp(1, bits - 1 - count);
  return where(x < limit, at_least(x, -limit) << count, like(x, one()));
}

/// For x from -1/4 to 0: four terms of the series around -1/8.
Value FixedPoint::exp_of_quarter(const Value& x) const {
  const Value d = x + constant(x, 0.125, 0);
  const Value square = multiply(d, d);
  const Value higher =
      multiply(rounding_shift(multiply(square, square), 2) + multiply(square, d), constant(x, 1.0 / 3, 0));
  const Value center = constant(x, std::exp(-0.125), 0);
  return at_most(center + multiply(center, d + rounding_shift(higher + square, 1)), one());
}

Value FixedPoint::exp_of_negative(const Value& x, int whole_bits) const {
  const int fraction_bits = bits - 1 - whole_bits;
  const double quarter = std::ldexp(1, fraction_bits - 2);
  const Value part = (x & (quarter - 1)) - quarter;
  const Value quarters = part - x;
  Value y = exp_of_quarter(saturating_shift(part, whole_bits));
  for (int power = -2; power < std::min(whole_bits, 5); ++power) {
    const Value factor = constant(x, std::exp(-std::ldexp(1, power)), 0);
    y = where(equal(quarters & std::ldexp(1, fraction_bits + power), 0), y, multiply(y, factor));
  }
  if (whole_bits > 5) y = where(x < -std::ldexp(32, fraction_bits), like(y, 0), y);
  return where(equal(x, 0), like(y, one()), y);
}

Value FixedPoint::two_over_one_plus(const Value& x) const {
  // Three of Newton's steps from the best straight line.
  const Value half = (x >> 1) + constant(x, 0.5, 0);
  Value y = constant(x, 48.0 / 17, 2) + multiply(half, constant(x, -32.0 / 17, 2));
  for (int step = 0; step < 3; ++step)
    y = y + saturating_shift(multiply(y, constant(x, 1, 2) - multiply(half, y)), 2);
  return y;
}

Value FixedPoint::sigmoid(const Value& x, int whole_bits) const {
  const Value upper = saturating_shift(two_over_one_plus(exp_of_negative(-abs(x), whole_bits)), 1);
  return where(equal(x, 0), constant(x, 0.5, 0), where(x > 0, upper, one() - upper));
}

Value FixedPoint::tanh(const Value& x, int whole_bits) const {
  const Value size =
      saturating_shift(two_over_one_plus(exp_of_negative(-abs(x), whole_bits + 1)) - constant(x, 1, 2), 2);
  return where(equal(x, 0), x, where(x < 0, -size, size));
}

Scaled reciprocal(const Value& x) {
  const Value zeros = leading_zeros(x);
  return {wide.saturating_shift(wide.two_over_one_plus((x << zeros) & (0x1p31 - 1)), 1), zeros - 31};
}

Scaled inverse_sqrt(const Value& x) {
  // Brought into [2^27, 2^29) by a power of four, then five of Newton's steps in Q3.28.
  const Value pairs = ((leading_zeros(x) - 1) >> 1) - 1;
  const Value half = rounding_shift(where(pairs < 0, x >> 2, x << (pairs * 2)) >> 1, 1);
  Value y = like(x, 0x1p28);
  for (int step = 0; step < 5; ++step) {
    const Value cube = wide.saturating_shift(wide.multiply(wide.multiply(y, y), y), 6);
    y = wide.saturating_shift(wide.multiply(y, like(x, 0x1.8p28)) - wide.multiply(half, cube), 3);
  }
  y = wide.multiply(y, like(x, std::round(std::numbers::sqrt2 * 0x1p30)));
  return {where(x > 1, y << at_least(pairs - 11, 0), like(x, 0x1p31)),
          where(x > 1, at_most(pairs - 11, 0), like(x, 0))};
}

}  // namespace anygpu::detail
