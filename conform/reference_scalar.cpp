#include <algorithm>
#include <cmath>

#include "conform/reference.hpp"

namespace anygpu::detail::conform {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

bool is_signed(DataType type) { return type == DataType::int32 || type == DataType::int64; }
Wide modulus(DataType type) { return Wide{1} << (8 * size_of(type)); }
Wide lowest(DataType type) { return is_signed(type) ? -modulus(type) / 2 : 0; }

Wide wrapped(Wide value, DataType type) {
  return ((value - lowest(type)) & (modulus(type) - 1)) + lowest(type);
}

Wide product(Wide a, Wide b, DataType type) {
  return wrapped(static_cast<std::uint64_t>(static_cast<UnsignedWide>(a) * static_cast<UnsignedWide>(b)),
                 type);
}

Wide integer_power(Wide base, Wide exponent, DataType type) {
  if (exponent < 0) return base == 1 || base == -1 ? integer_power(base, -exponent, type) : 0;
  if (exponent == 0) return 1;
  const Wide root = integer_power(base, exponent / 2, type);
  return product(product(root, root, type), exponent % 2 == 1 ? base : 1, type);
}

bool is_within_width(Wide count, DataType type) { return count >= 0 && count < 8 * Wide{size_of(type)}; }

Number rescaled(Fn fn, Number x, Number multiplier, int exponent) {
  const auto as_int32 = [](Number a) {
    return static_cast<Number>(wrapped(static_cast<Wide>(a), DataType::int32));
  };
  const auto ties_up = [](Number a) { return std::floor(a + 0.5L); };
  if (fn == Fn::rescale_once) return as_int32(ties_up(std::ldexp(x * multiplier, exponent - 31)));
  const Number product =
      ties_up(std::ldexp(as_int32(std::ldexp(x, std::max(exponent, 0))) * multiplier, -31));
  return std::round(std::ldexp(std::min(product, 0x1p31L - 1), std::min(exponent, 0)));
}

Wide on_integers(Fn fn, DataType type, Wide a, Wide b) {
  switch (fn) {
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return product(a, b, type);
    case Fn::div: return b == 0 ? 0 : a / b;
    case Fn::pow: return integer_power(a, b, type);
    case Fn::neg: return -a;
    case Fn::abs: return a < 0 ? -a : a;
    case Fn::bit_and: return a & b;
    case Fn::bit_or: return a | b;
    case Fn::bit_xor: return a ^ b;
    case Fn::shift_left: return is_within_width(b, type) ? product(a, Wide{1} << b, type) : 0;
    case Fn::shift_right: return a >> (is_within_width(b, type) ? b : 64);
    case Fn::mul_high: return a * b / modulus(type);
    case Fn::leading_zeros: return a == 0 ? 32 : 31 - std::ilogb(static_cast<Number>(a));
    default: return a;
  }
}

Number philox(Wide left, Wide right, Wide key) {
  constexpr Wide word = Wide{1} << 32;
  for (int round = 0; round < 10; ++round) {
    const Wide full = left * 0xD256D193;
    left = (full / word) ^ ((key + Wide{0x9E3779B9} * round) % word) ^ right;
    right = full % word;
  }
  return static_cast<Number>(left);
}

/// To a binary format with this many significant digits and these exponents.
Number rounded(Number a, int digits, int least_exponent, int most_exponent) {
  if (a == 0 || !std::isfinite(a)) return a;
  const Number unit = std::ldexp(1.0L, std::max(std::ilogb(a), least_exponent) - digits + 1);
  const Number nearest = a - std::remainder(a, unit);
  return std::abs(nearest) < std::ldexp(2.0L, most_exponent) ? nearest : a * INFINITY;
}

/// Division or the square root, which IEEE 754 rounds correctly in the type itself.
template <class T>
T rounded_once(Fn fn, T a, T b) {
  return fn == Fn::div ? a / b : std::sqrt(a);
}

Number on_floats(Fn fn, Number a, Number b) {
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
    case Fn::binade: return !std::isfinite(a) ? INFINITY : a == 0 ? 0 : std::ldexp(1.0L, std::ilogb(a));
    case Fn::sin: return std::sin(a);
    case Fn::cos: return std::cos(a);
    case Fn::floor: return std::floor(a);
    case Fn::ceil: return std::ceil(a);
    case Fn::round: return std::nearbyint(a);
    default: return a;
  }
}

Number truncated(Number a, DataType type) {
  const auto low = static_cast<Number>(lowest(type));
  return std::isnan(a) ? 0 : std::clamp(std::trunc(a), low, low + static_cast<Number>(modulus(type) - 1));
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
    case Fn::min: return std::isnan(a) || std::isnan(b) ? NAN : std::min(a, b);
    case Fn::max: return std::isnan(a) || std::isnan(b) ? NAN : std::max(a, b);
    case Fn::at_least: return a < b ? b : a;
    case Fn::at_most: return a > b ? b : a;
    case Fn::philox: return philox(static_cast<Wide>(a), static_cast<Wide>(b), static_cast<Wide>(c));
    case Fn::rescale:
    case Fn::rescale_once: return rescaled(fn, a, b, static_cast<int>(c));
    case Fn::equal: return a == b;
    case Fn::less: return a < b;
    case Fn::less_equal: return a <= b;
    default: break;
  }
  if (type == DataType::float32 && (fn == Fn::div || fn == Fn::sqrt)) return rounded_once<float>(fn, a, b);
  if (type == DataType::float64 && (fn == Fn::div || fn == Fn::sqrt)) return rounded_once<double>(fn, a, b);
  if (is_float(type)) return on_floats(fn, a, b);
  if (is_float(argument)) return truncated(a, type);
  return static_cast<Number>(
      wrapped(on_integers(fn, type, static_cast<Wide>(a), static_cast<Wide>(b)), type));
}

}  // namespace anygpu::detail::conform
