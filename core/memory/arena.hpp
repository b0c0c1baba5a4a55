#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace anygpu::detail {

/// An array that is in use from step `first` to step `last`, both included.
struct Lifetime {
  std::size_t bytes;
  std::size_t first;
  std::size_t last;
};

struct ArenaPlan {
  struct Place {
    std::size_t chunk;
    std::size_t offset;
  };
  std::vector<Place> places;  ///< One for each lifetime.
  std::vector<std::size_t> chunk_bytes;
};

/// Lets arrays share memory when their lifetimes do not overlap. Each goes into the lowest gap, largest first
/// or earliest first, whichever needs less; if hundreds are alive at once, always the latter. No array may be
/// larger than `chunk_limit`.
ArenaPlan plan_arena(std::span<const Lifetime> lifetimes, std::size_t chunk_limit);

}  // namespace anygpu::detail
