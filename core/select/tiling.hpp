#pragma once

#include <optional>

#include "select/tuning.hpp"

// How a product is cut up among work-items, by the work that there is for each of the device's cores.
namespace anygpu::detail {

/// A legalised MatMul or Conv. For bytes, K counts words.
struct Product {
  Index batches;
  Index rows;
  Index columns;
  Index taps;
  Index k_per_tap;
  Index panel_width;
};

/// For kernels/tile.h.
struct Tiles {
  int rows;
  int vectors;
  int across = 1;
  int down = 1;
  int teams = 1;

  int group_size() const { return across * down * teams; }
};

/// `largest` gives the tile that fits the registers. A team's share of K is a multiple of `k_unit`.
Tiles tiles_for(const Product& product, Tiles largest, Index k_unit, Index vector_bytes,
                const Target& target);

/// The part of a result that one work-group computes, through shared memory.
struct Block {
  int group_size;
  int rows;
  int columns;
  int slice;
  int stages = 1;
  // Of subgroups, on matrix cores.
  int down = 1;
  int across = 1;
  int teams = 1;
};

/// For kernels/blocks.cl. Empty if tiles would do better.
std::optional<Block> block_for(const Product& product, const Target& target);

/// The same for shaders/matrix_cores.comp.
std::optional<Block> matrix_block_for(const Product& product, bool of_bytes, const Target& target);

}  // namespace anygpu::detail
