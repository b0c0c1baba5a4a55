// Every scalar function on every type, as plain loops. simd_blocks.cpp overrides the ones that matter.
#include "host/scalar.hpp"

#include <bit>
#include <tuple>

#include "base/data_type.hpp"
#include "host/block.hpp"
#include "host/simd_blocks.hpp"

namespace anygpu::detail::host {
namespace {

template <class Result, class... Args, class Function>
BlockFn lifted(Function) {
  return [](const Block* args, Block result, Index rows, Index columns) {
    [&]<std::size_t... position>(std::index_sequence<position...>) {
      for (Index row = 0; row < rows; ++row) {
        const std::tuple inputs{args[position].template row<Args>(row)...};
        auto* const results = result.row<Result>(row);
        for (Index i = 0; i < columns; ++i)
          results[i] = static_cast<Result>(Function()(std::get<position>(inputs)[i]...));
      }
    }(std::index_sequence_for<Args...>());
  };
}

template <class T>
T neg(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <class T>
T integer_div(T a, T b) {
  const bool special = b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1));
  return special ? mul(a, b) : a / b;
}

template <class T>
T integer_pow(T base, T exponent) {
  if (std::cmp_less(exponent, 0) && base != 1 && base != static_cast<T>(-1)) return 0;
  T product = 1;
  for (auto bits = static_cast<Wrapping<T>>(exponent); bits != 0; bits >>= 1, base = mul(base, base)) {
    if ((bits & 1) != 0) product = mul(product, base);
  }
  return product;
}

template <class T>
bool is_within_width(T count) {
  return static_cast<Wrapping<T>>(count) < 8 * sizeof(T);
}

std::int32_t rescale(std::int32_t x, std::int32_t multiplier, int exponent) {
  const std::int64_t full = std::int64_t{x << std::max(exponent, 0)} * multiplier;
  const std::int64_t product = std::min<std::int64_t>((full + (1 << 30)) >> 31, INT32_MAX);
  if (exponent >= 0) return static_cast<std::int32_t>(product);
  return static_cast<std::int32_t>((product + (std::int64_t{1} << (-exponent - 1)) - (product < 0 ? 1 : 0)) >>
                                   -exponent);
}

std::int32_t rescale_once(std::int32_t x, std::int32_t multiplier, int exponent) {
  return static_cast<std::int32_t>(((std::int64_t{x} * multiplier >> (30 - exponent)) + 1) >> 1);
}

std::uint32_t philox(std::uint32_t left, std::uint32_t right, std::uint32_t key) {
  for (int round = 0; round < 10; ++round, key += 0x9E3779B9) {
    const std::uint64_t product = std::uint64_t{0xD256D193} * left;
    left = static_cast<std::uint32_t>(product >> 32) ^ key ^ right;
    right = static_cast<std::uint32_t>(product);
  }
  return left;
}

template <class T>
BlockFn on_floats(Fn fn) {
  switch (fn) {
    case Fn::div: return lifted<T, T, T>([](T a, T b) { return a / b; });
    case Fn::pow: return lifted<T, T, T>([](T a, T b) { return std::pow(a, b); });
    case Fn::abs: return lifted<T, T>([](T a) { return std::abs(a); });
    case Fn::sqrt: return lifted<T, T>([](T a) { return std::sqrt(a); });
    case Fn::exp: return lifted<T, T>([](T a) { return std::exp(a); });
    case Fn::log: return lifted<T, T>([](T a) { return std::log(a); });
    case Fn::tanh: return lifted<T, T>([](T a) { return std::tanh(a); });
    case Fn::erf: return lifted<T, T>([](T a) { return std::erf(a); });
    case Fn::sigmoid: return lifted<T, T>([](T a) { return 1 / (1 + std::exp(-a)); });
    case Fn::log1p: return lifted<T, T>([](T a) { return std::log1p(a); });
    case Fn::atan: return lifted<T, T>([](T a) { return std::atan(a); });
    case Fn::fmod: return lifted<T, T, T>([](T a, T b) { return std::fmod(a, b); });
    case Fn::to_float16: return lifted<float, float>([](float a) { return round_to_float16(a); });
    case Fn::to_bfloat16: return lifted<float, float>([](float a) { return round_to_bfloat16(a); });
    case Fn::binade:
      return lifted<float, std::uint32_t>(
          [](std::uint32_t bits) { return std::bit_cast<float>(bits & 0x7f800000); });
    case Fn::sin: return lifted<T, T>([](T a) { return std::sin(a); });
    case Fn::cos: return lifted<T, T>([](T a) { return std::cos(a); });
    case Fn::floor: return lifted<T, T>([](T a) { return std::floor(a); });
    case Fn::ceil: return lifted<T, T>([](T a) { return std::ceil(a); });
    case Fn::round: return lifted<T, T>([](T a) { return std::nearbyint(a); });
    default: return nullptr;
  }
}

template <class T>
BlockFn on_integers(Fn fn) {
  switch (fn) {
    case Fn::div: return lifted<T, T, T>([](T a, T b) { return integer_div(a, b); });
    case Fn::pow: return lifted<T, T, T>([](T a, T b) { return integer_pow(a, b); });
    case Fn::abs: return lifted<T, T>([](T a) { return std::cmp_less(a, 0) ? neg(a) : a; });
    case Fn::bit_and: return lifted<T, T, T>([](T a, T b) { return a & b; });
    case Fn::bit_or: return lifted<T, T, T>([](T a, T b) { return a | b; });
    case Fn::bit_xor: return lifted<T, T, T>([](T a, T b) { return a ^ b; });
    case Fn::shift_left: return lifted<T, T, T>([](T a, T n) { return is_within_width(n) ? a << n : 0; });
    case Fn::shift_right:
      return lifted<T, T, T>(
          [](T a, T n) { return is_within_width(n) ? a >> n : a >> 1 >> (8 * sizeof(T) - 1); });
    case Fn::rescale: return lifted<T, T, T, T>([](T x, T m, T e) { return rescale(x, m, e); });
    case Fn::rescale_once: return lifted<T, T, T, T>([](T x, T m, T e) { return rescale_once(x, m, e); });
    case Fn::mul_high: return lifted<T, T, T>([](std::uint64_t a, std::uint64_t b) { return a * b >> 32; });
    case Fn::leading_zeros: return lifted<T, T>([](std::uint32_t a) { return std::countl_zero(a); });
    case Fn::philox: return lifted<T, T, T, T>([](T a, T b, T key) { return philox(a, b, key); });
    default: return nullptr;
  }
}

template <class T>
BlockFn on_any(Fn fn, DataType result) {
  using Flag = std::int32_t;
  switch (fn) {
    case Fn::convert:
      return visit_compute_type(
          result, []<class To>(To) { return lifted<To, T>([](T a) { return saturating_cast<To>(a); }); });
    case Fn::reinterpret: {
      using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
      return lifted<Bits, Bits>([](Bits bits) { return bits; });
    }
    case Fn::select: return lifted<T, Flag, T, T>([](Flag c, T a, T b) { return c != 0 ? a : b; });
    case Fn::add: return lifted<T, T, T>([](T a, T b) { return add(a, b); });
    case Fn::sub: return lifted<T, T, T>([](T a, T b) { return add(a, neg(b)); });
    case Fn::mul: return lifted<T, T, T>([](T a, T b) { return mul(a, b); });
    case Fn::neg: return lifted<T, T>([](T a) { return neg(a); });
    case Fn::min: return lifted<T, T, T>([](T a, T b) { return min(a, b); });
    case Fn::max: return lifted<T, T, T>([](T a, T b) { return max(a, b); });
    case Fn::at_least: return lifted<T, T, T>([](T a, T low) { return a < low ? low : a; });
    case Fn::at_most: return lifted<T, T, T>([](T a, T high) { return a > high ? high : a; });
    case Fn::equal: return lifted<Flag, T, T>([](T a, T b) { return a == b; });
    case Fn::less: return lifted<Flag, T, T>([](T a, T b) { return a < b; });
    case Fn::less_equal: return lifted<Flag, T, T>([](T a, T b) { return a <= b; });
    default: break;
  }
  if constexpr (std::is_floating_point_v<T>) {
    return on_floats<T>(fn);
  } else {
    return on_integers<T>(fn);
  }
}

}  // namespace

BlockFn block_function(Fn fn, DataType result, DataType argument) {
  if (const BlockFn fast = simd_blocks().function(fn, result, argument)) return fast;
  return visit_compute_type(argument, [&]<class T>(T) { return on_any<T>(fn, result); });
}

}  // namespace anygpu::detail::host
