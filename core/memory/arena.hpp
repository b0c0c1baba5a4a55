#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace anygpu::detail {

/// An array that is in use from step `first` to step `last`, both included.
struct Lifetime {
  std::size_t bytes;
  std::size_t first;
  std::size_t last;
};

/// What a device asks of the arrays that it reads as textures, if a texture is a view of a whole buffer.
/// Arrays are named by the positions of their lifetimes.
struct TextureRules {
  std::size_t most_bytes = 0;       ///< How much of a chunk a texture can span.
  std::vector<std::size_t> arrays;  ///< Those that must lie within that.
  /// Each is one of those and an array that is written while it is read. They may not share a chunk.
  std::vector<std::pair<std::size_t, std::size_t>> rivals;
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
ArenaPlan plan_arena(std::span<const Lifetime> lifetimes, std::size_t chunk_limit,
                     const TextureRules& textures = {});

}  // namespace anygpu::detail
