#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace anygpu::detail {

/// 128 bits: wide enough that equal digests are taken for equal content.
struct Digest {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const Digest&) const = default;
  std::string hex() const;
};

Digest digest_of(std::span<const std::byte> bytes);

}  // namespace anygpu::detail
