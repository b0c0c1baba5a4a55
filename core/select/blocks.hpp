#pragma once

#include <optional>

#include "select/tuning.hpp"

namespace anygpu::detail {

/// The part of a product's result that one work-group computes, through shared memory.
struct Block {
  int group_size;
  int rows;
  int columns;
  bool on_matrix_cores = false;
};

/// For a legal MatMul or Conv with `batches` separate products. Empty if register tiles should do it.
std::optional<Block> block_for(const Instruction& product, Index batches, const Target& target);

}  // namespace anygpu::detail
