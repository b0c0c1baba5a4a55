#include <algorithm>
#include <cmath>

#include "conform/reference.hpp"

namespace anygpu::detail::conform {
namespace {

/// The two's complement of an integer of any type, extended to 64 bits.
using Bits = std::uint64_t;

bool is_signed(DataType type) { return type == DataType::int32 || type == DataType::int64; }

Number wrapped(Bits bits, DataType type) {
  return visit_compute_type(type, [&]<class T>(T) { return Number(static_cast<T>(bits)); });
}

Bits magnitude(Number a) { return a < 0 ? 0 - a.as<Bits>() : a.as<Bits>(); }

Bits quotient(Number a, Number b) {
  const Bits size = b == 0 ? 0 : magnitude(a) / magnitude(b);
  return (a < 0) == (b < 0) ? size : 0 - size;
}

Bits integer_power(Bits base, Bits exponent) {
  if (exponent == 0) return 1;
  const Bits root = integer_power(base, exponent / 2);
  return root * root * (exponent % 2 == 1 ? base : 1);
}

/// The quotient by 2^bits. A tie goes up.
std::int64_t shifted_to_nearest(std::int64_t value, int bits) { return ((value >> (bits - 1)) + 1) >> 1; }

Number rescaled(Fn fn, std::int64_t x, std::int64_t multiplier, int exponent) {
  if (fn == Fn::rescale_once)
    return static_cast<std::int32_t>(shifted_to_nearest(x * multiplier, 31 - exponent));
  const std::int64_t raised = static_cast<std::int32_t>(x << std::max(exponent, 0));
  const auto product = static_cast<double>(shifted_to_nearest(raised * multiplier, 31));
  return std::round(std::ldexp(std::min(product, 0x1p31 - 1), std::min(exponent, 0)));
}

Bits on_integers(Fn fn, DataType type, Number first, Number second) {
  const auto a = first.as<Bits>();
  const auto b = second.as<Bits>();
  const bool is_within_width = second >= 0 && second < 8 * size_of(type);
  const Bits sign = first < 0 ? ~Bits{0} : 0;
  switch (fn) {
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::div: return quotient(first, second);
    case Fn::pow: return second < 0 && magnitude(first) != 1 ? 0 : integer_power(a, magnitude(second));
    case Fn::neg: return 0 - a;
    case Fn::abs: return magnitude(first);
    case Fn::bit_and: return a & b;
    case Fn::bit_or: return a | b;
    case Fn::bit_xor: return a ^ b;
    case Fn::shift_left: return is_within_width ? a << b : 0;
    case Fn::shift_right: return is_within_width ? ((a ^ sign) >> b) ^ sign : sign;
    case Fn::mul_high: return a * b >> 32;
    case Fn::leading_zeros: return a == 0 ? 32 : 31 - std::ilogb(first.real());
    default: return a;
  }
}

Number philox(Bits left, Bits right, Bits key) {
  constexpr Bits word = Bits{1} << 32;
  for (Bits round = 0; round < 10; ++round) {
    const Bits full = left * 0xD256D193;
    left = (full / word) ^ ((key + 0x9E3779B9 * round) % word) ^ right;
    right = full % word;
  }
  return left;
}

/// To a binary format with this many significant digits and these exponents.
double rounded(double a, int digits, int least_exponent, int most_exponent) {
  if (a == 0 || !std::isfinite(a)) return a;
  const double unit = std::ldexp(1.0, std::max(std::ilogb(a), least_exponent) - digits + 1);
  const double nearest = a - std::remainder(a, unit);
  return std::abs(nearest) < std::ldexp(2.0, most_exponent) ? nearest : a * INFINITY;
}

/// Division or the square root, which IEEE 754 rounds correctly in the type itself.
template <class T>
T rounded_once(Fn fn, T a, T b) {
  return fn == Fn::div ? a / b : std::sqrt(a);
}

double on_floats(Fn fn, double a, double b) {
  switch (fn) {
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::pow: return std::pow(a, b);
    case Fn::neg: return -a;
    case Fn::abs: return std::abs(a);
    case Fn::exp: return std::exp(a);
    case Fn::log: return std::log(a);
    case Fn::tanh: return std::tanh(a);
    case Fn::erf: return std::erf(a);
    case Fn::sigmoid: return 1 / (1 + std::exp(-a));
    case Fn::log1p: return std::log1p(a);
    case Fn::atan: return std::atan(a);
    case Fn::fmod: return std::fmod(a, b);
    case Fn::to_float16: return rounded(a, 11, -14, 15);
    case Fn::to_bfloat16: return rounded(a, 8, -126, 127);
    case Fn::binade: return !std::isfinite(a) ? INFINITY : a == 0 ? 0 : std::ldexp(1.0, std::ilogb(a));
    case Fn::sin: return std::sin(a);
    case Fn::cos: return std::cos(a);
    case Fn::floor: return std::floor(a);
    case Fn::ceil: return std::ceil(a);
    case Fn::round: return std::nearbyint(a);
    default: return a;
  }
}

Number truncated(double a, DataType type) {
  const Number lowest = wrapped(is_signed(type) ? Bits{1} << (8 * size_of(type) - 1) : 0, type);
  const Number highest = wrapped(lowest.as<Bits>() - 1, type);
  return std::isnan(a) ? 0 : std::clamp<Number>(std::trunc(a), lowest, highest);
}

}  // namespace

Number reference_function(Fn fn, DataType type, DataType argument, const std::array<Number, 3>& args) {
  const auto [a, b, c] = args;
  switch (fn) {
    case Fn::reinterpret: {
      std::array<std::byte, 8> bits{};
      put_number(bits.data(), argument, 0, a);
      return get_number(bits.data(), type, 0);
    }
    case Fn::select: return a != 0 ? b : c;
    case Fn::min: return a <= b ? a : a > b ? b : NAN;
    case Fn::max: return a >= b ? a : a < b ? b : NAN;
    case Fn::at_least: return a < b ? b : a;
    case Fn::at_most: return a > b ? b : a;
    case Fn::philox: return philox(a.as<Bits>(), b.as<Bits>(), c.as<Bits>());
    case Fn::rescale:
    case Fn::rescale_once: return rescaled(fn, a.as<int>(), b.as<int>(), c.as<int>());
    case Fn::equal: return a == b;
    case Fn::less: return a < b;
    case Fn::less_equal: return a <= b;
    default: break;
  }
  if (type == DataType::float32 && (fn == Fn::div || fn == Fn::sqrt))
    return rounded_once(fn, a.as<float>(), b.as<float>());
  if (type == DataType::float64 && (fn == Fn::div || fn == Fn::sqrt))
    return rounded_once(fn, a.real(), b.real());
  if (is_float(type)) return fn == Fn::convert ? a : on_floats(fn, a.real(), b.real());
  if (is_float(argument)) return truncated(a.real(), type);
  return wrapped(on_integers(fn, type, a, b), type);
}

}  // namespace anygpu::detail::conform
