#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace anygpu::detail::conform {

/// Holds every double and every 64-bit integer exactly. Arithmetic is done on one of its conversions.
class Number {
 public:
  constexpr Number() = default;
  constexpr Number(double value) : nearest_(value) {}

  template <std::integral T>
  constexpr Number(T value) : nearest_(static_cast<double>(value)) {
    rest_ = static_cast<std::int16_t>(static_cast<std::uint64_t>(value) - bits());
  }

  /// The nearest double.
  constexpr double real() const { return nearest_; }

  /// An integer type gets the low bits of a whole number. A float type rounds once.
  template <class T>
  constexpr T as() const {
    if constexpr (std::is_integral_v<T>) return static_cast<T>(bits());
    if (rest_ == 0) return static_cast<T>(nearest_);
    return nearest_ < 0 ? static_cast<T>(static_cast<std::int64_t>(bits())) : static_cast<T>(bits());
  }

  constexpr std::partial_ordering operator<=>(const Number&) const = default;

 private:
  constexpr std::uint64_t bits() const {
    if (nearest_ < 0) return static_cast<std::uint64_t>(static_cast<std::int64_t>(nearest_)) + rest_;
    return (nearest_ < 0x1p64 ? static_cast<std::uint64_t>(nearest_) : 0) + rest_;
  }

  double nearest_ = 0;
  std::int16_t rest_ = 0;  ///< What an integer past 2^53 has beyond that.
};

}  // namespace anygpu::detail::conform
