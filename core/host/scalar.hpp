#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "ir/expression.hpp"

// The scalar functions of ir/expression.hpp that more than one file needs.
namespace anygpu::detail::host {

/// The type in which arithmetic wraps instead of overflowing.
template <class T>
using Wrapping =
    typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <class T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
T mul(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
T min(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

template <class T>
T max(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

/// `fn` is add, mul, min or max.
template <class T>
T combine(Fn fn, T a, T b) {
  return fn == Fn::add ? add(a, b) : fn == Fn::mul ? mul(a, b) : fn == Fn::min ? min(a, b) : max(a, b);
}

template <class T>
T identity(Fn fn) {
  using Limits = std::numeric_limits<T>;
  if (fn == Fn::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (fn == Fn::max) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  return fn == Fn::mul ? 1 : 0;
}

}  // namespace anygpu::detail::host
