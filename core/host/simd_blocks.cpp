// Highway compiles this file once for each instruction set.
#include "host/simd_blocks.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "base/data_type.hpp"
#include "host/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/simd_blocks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// This must follow them.
#include <hwy/contrib/math/math-inl.h>

#include "host/simd_math.hpp"

HWY_BEFORE_NAMESPACE();
namespace anygpu::detail::host::HWY_NAMESPACE {
namespace {

template <class T, auto function, std::size_t... position>
void over_block(const Block* args, Block result, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const T* const inputs[] = {args[position].template row<T>(row)...};
    auto* const out = result.row<hn::TFromV<decltype(function(load(inputs[position])...))>>(row);
    for (Index i = 0; i < columns; i += lanes) store(function(load(inputs[position] + i)...), out + i);
  }
}

constexpr hn::RebindToUnsigned<decltype(integers)> words;

template <class Mask>
HWY_INLINE Integers flags(Mask mask) {
  return hn::IfThenElseZero(hn::RebindMask(integers, mask), all_of(1));
}
template <class V>
HWY_INLINE Integers equal(V a, V b) {
  return flags(hn::Eq(a, b));
}
template <class V>
HWY_INLINE Integers less(V a, V b) {
  return flags(hn::Lt(a, b));
}
HWY_INLINE Integers less_equal(Vector a, Vector b) { return flags(hn::Le(a, b)); }
HWY_INLINE Integers integer_less_equal(Integers a, Integers b) { return flags(hn::Not(hn::Lt(b, a))); }
HWY_INLINE Integers unsigned_less(Integers a, Integers b) {
  return less(hn::BitCast(words, a), hn::BitCast(words, b));
}
HWY_INLINE Integers select(Integers flag, Integers a, Integers b) {
  return hn::IfThenElse(hn::Eq(flag, all_of(0)), b, a);
}
HWY_INLINE Integers same_bits(Integers x) { return x; }
HWY_INLINE Integers bit_and(Integers a, Integers b) { return hn::And(a, b); }
HWY_INLINE Integers bit_or(Integers a, Integers b) { return hn::Or(a, b); }
HWY_INLINE Integers bit_xor(Integers a, Integers b) { return hn::Xor(a, b); }
HWY_INLINE Integers integer_neg(Integers x) { return hn::Neg(x); }
HWY_INLINE Integers integer_abs(Integers x) { return hn::Abs(x); }
HWY_INLINE Integers shift_right(Integers a, Integers count) {
  return hn::Shr(a, hn::BitCast(integers, hn::Min(hn::BitCast(words, count), hn::Set(words, 31))));
}
HWY_INLINE Vector neg(Vector x) { return hn::Neg(x); }
HWY_INLINE Vector sqrt(Vector x) { return hn::Sqrt(x); }
HWY_INLINE Vector floor(Vector x) { return hn::Floor(x); }
HWY_INLINE Vector ceil(Vector x) { return hn::Ceil(x); }

/// Highway's functions hold only within a range. A lane outside it goes to the C library.
template <class Fast, class Exact>
HWY_INLINE Vector within(Vector x, float low, float high, Fast fast, Exact exact) {
  if (hn::AllTrue(floats, hn::And(hn::Gt(x, all(low)), hn::Lt(x, all(high))))) return fast();
  std::array<float, lanes> given;
  std::array<float, lanes> results;
  store(x, given.data());
  store(fast(), results.data());
  for (Index i = 0; i < lanes; ++i)
    results[i] = given[i] > low && given[i] < high ? results[i] : exact(given[i]);
  return load(results.data());
}

HWY_INLINE Vector log(Vector x) {
  return within(
      x, FLT_MIN, FLT_MAX, [&]() HWY_ATTR { return hn::Log(floats, x); },
      [](float y) { return std::log(y); });
}
HWY_INLINE Vector log1p(Vector x) {
  return within(
      x, -1, 1e30F, [&]() HWY_ATTR { return hn::Log1p(floats, x); }, [](float y) { return std::log1p(y); });
}
HWY_INLINE Vector atan(Vector x) {
  return within(
      x, -1e30F, 1e30F, [&]() HWY_ATTR { return hn::Atan(floats, x); }, [](float y) { return std::atan(y); });
}
HWY_INLINE Vector sin(Vector x) {
  return within(
      x, -100, 100, [&]() HWY_ATTR { return hn::Sin(floats, x); }, [](float y) { return std::sin(y); });
}
HWY_INLINE Vector cos(Vector x) {
  return within(
      x, -100, 100, [&]() HWY_ATTR { return hn::Cos(floats, x); }, [](float y) { return std::cos(y); });
}

BlockFn on_floats(Fn fn) {
  switch (fn) {
    case Fn::add: return over_block<float, add, 0, 1>;
    case Fn::sub: return over_block<float, sub, 0, 1>;
    case Fn::mul: return over_block<float, mul, 0, 1>;
    case Fn::div: return over_block<float, div, 0, 1>;
    case Fn::min: return over_block<float, min, 0, 1>;
    case Fn::round: return over_block<float, round, 0>;
    case Fn::abs: return over_block<float, abs, 0>;
#if ANYGPU_CONVERTS_FLOAT16
    case Fn::to_float16: return over_block<float, to_float16, 0>;
#endif
    case Fn::max: return over_block<float, max, 0, 1>;
    case Fn::at_least: return over_block<float, at_least, 0, 1>;
    case Fn::at_most: return over_block<float, at_most, 0, 1>;
    case Fn::exp: return over_block<float, exp, 0>;
    case Fn::sigmoid: return over_block<float, sigmoid, 0>;
    case Fn::tanh: return over_block<float, tanh, 0>;
    case Fn::erf: return over_block<float, erf, 0>;
    case Fn::neg: return over_block<float, neg, 0>;
    case Fn::sqrt: return over_block<float, sqrt, 0>;
    case Fn::floor: return over_block<float, floor, 0>;
    case Fn::ceil: return over_block<float, ceil, 0>;
    case Fn::log: return over_block<float, log, 0>;
    case Fn::log1p: return over_block<float, log1p, 0>;
    case Fn::atan: return over_block<float, atan, 0>;
    case Fn::sin: return over_block<float, sin, 0>;
    case Fn::cos: return over_block<float, cos, 0>;
    case Fn::equal: return over_block<float, equal<Vector>, 0, 1>;
    case Fn::less: return over_block<float, less<Vector>, 0, 1>;
    case Fn::less_equal: return over_block<float, less_equal, 0, 1>;
    default: return nullptr;
  }
}

/// These are the same with and without a sign.
BlockFn on_words(Fn fn) {
  switch (fn) {
    case Fn::add: return over_block<std::int32_t, integer_add, 0, 1>;
    case Fn::sub: return over_block<std::int32_t, integer_sub, 0, 1>;
    case Fn::mul: return over_block<std::int32_t, integer_mul, 0, 1>;
    case Fn::neg: return over_block<std::int32_t, integer_neg, 0>;
    case Fn::bit_and: return over_block<std::int32_t, bit_and, 0, 1>;
    case Fn::bit_or: return over_block<std::int32_t, bit_or, 0, 1>;
    case Fn::bit_xor: return over_block<std::int32_t, bit_xor, 0, 1>;
    case Fn::shift_left: return over_block<std::int32_t, shift_left, 0, 1>;
    case Fn::equal: return over_block<std::int32_t, equal<Integers>, 0, 1>;
    default: return nullptr;
  }
}

BlockFn on_integers(Fn fn) {
  switch (fn) {
    case Fn::abs: return over_block<std::int32_t, integer_abs, 0>;
    case Fn::less: return over_block<std::int32_t, less<Integers>, 0, 1>;
    case Fn::less_equal: return over_block<std::int32_t, integer_less_equal, 0, 1>;
    case Fn::min:
    case Fn::at_most: return over_block<std::int32_t, integer_min, 0, 1>;
    case Fn::max:
    case Fn::at_least: return over_block<std::int32_t, integer_max, 0, 1>;
    case Fn::shift_right: return over_block<std::int32_t, shift_right, 0, 1>;
    case Fn::rescale: return over_block<std::int32_t, saturating_rescale, 0, 1, 2>;
    default: return on_words(fn);
  }
}

BlockFn block_function(Fn fn, DataType result, DataType argument) {
  using enum DataType;
  if (size_of(result) != 4 || size_of(argument) != 4) return nullptr;
  if (fn == Fn::select) return over_block<std::int32_t, select, 0, 1, 2>;
  if (fn == Fn::reinterpret || (fn == Fn::convert && !is_float(result) && !is_float(argument)))
    return over_block<std::int32_t, same_bits, 0>;
  if (fn == Fn::convert && result == float32 && argument == int32)
    return over_block<std::int32_t, to_floats, 0>;
  if (fn == Fn::convert && result == int32 && argument == float32) return over_block<float, to_integers, 0>;
  if (argument == uint32)
    return fn == Fn::less ? over_block<std::int32_t, unsigned_less, 0, 1> : on_words(fn);
  return argument == float32 ? on_floats(fn) : on_integers(fn);
}

template <class From, class To>
HWY_INLINE void convert_vector(const From* from, To* to) {
  if constexpr (std::is_integral_v<From> == std::is_integral_v<To>) {
    store(load(from), to);
  } else if constexpr (std::is_integral_v<From>) {
    store(to_floats(load(from)), to);
  } else {
    store(hn::ConvertTo(integers, load(from)), to);
  }
}

template <class From, class To>
void convert_block(const Block* args, Block result, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const From* const from = args[0].row<From>(row);
    To* const to = result.row<To>(row);
    Index i = 0;
    for (; i + lanes <= columns; i += lanes) convert_vector(from + i, to + i);
    if (i == columns) continue;
    std::array<To, lanes> last;
    convert_vector(from + i, last.data());
    std::copy_n(last.data(), columns - i, to + i);
  }
}

template <class Narrow>
BlockFn integer_conversion(DataType from, DataType to) {
  if (to == DataType::int32) return convert_block<Narrow, std::int32_t>;
  if (to == DataType::float32) return convert_block<Narrow, float>;
  return from == DataType::int32 ? convert_block<std::int32_t, Narrow> : convert_block<float, Narrow>;
}

void fill(std::int32_t word, std::int32_t* first, Index count) {
  Index i = 0;
  for (; i + lanes <= count; i += lanes) store(all_of(word), first + i);
  std::fill(first + i, first + count, word);
}

bool look_up(const std::int32_t* table, std::int32_t size, const std::int32_t* indices, Index count,
             std::int32_t* results) {
  for (Index i = 0; i < count; i += lanes) {
    const Integers picks =
        hn::IfThenElseZero(hn::FirstN(integers, std::min(count - i, lanes)), load(indices + i));
    if (!hn::AllTrue(words, hn::Lt(hn::BitCast(words, picks), hn::Set(words, size)))) return false;
    store(hn::GatherIndex(integers, table, picks), results + i);
  }
  return true;
}

BlockFn conversion(DataType from, DataType to) {
  if (from == to) return size_of(from) == 4 ? convert_block<std::int32_t, std::int32_t> : nullptr;
  switch (is_narrow(from) ? from : to) {
    case DataType::int8: return integer_conversion<std::int8_t>(from, to);
    case DataType::uint8: return integer_conversion<std::uint8_t>(from, to);
    case DataType::int16: return integer_conversion<std::int16_t>(from, to);
    case DataType::uint16: return integer_conversion<std::uint16_t>(from, to);
#if ANYGPU_CONVERTS_FLOAT16
    case DataType::float16:
      return is_narrow(from) ? convert_block<hwy::float16_t, float> : convert_block<float, hwy::float16_t>;
#endif
    default: return nullptr;
  }
}

}  // namespace

SimdBlocks describe_blocks() { return {block_function, conversion, fill, look_up}; }

}  // namespace anygpu::detail::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace anygpu::detail::host {

HWY_EXPORT(describe_blocks);

const SimdBlocks& simd_blocks() {
  static const SimdBlocks best = HWY_DYNAMIC_DISPATCH(describe_blocks)();
  return best;
}

}  // namespace anygpu::detail::host
#endif
