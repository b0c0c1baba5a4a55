#pragma once

#include <map>
#include <memory>
#include <string>

#include "device/capabilities.hpp"
#include "ir/function.hpp"

namespace anygpu::detail {

/// The parameters that make one kernel source fast on very different processors.
struct Tuning {
  int lanes = 4;             ///< Elements in a vector.
  int group_size = 64;       ///< One size for all kernels, because PoCL compiles again for each.
  bool texel_loads = false;  ///< Read floats through the texture unit.
  int team_size = 64;        ///< Work-items that share one long row; a power of two.
  Index patch_elements = 4;  ///< What one work-item covers in the kernels that sweep over their output.
  Index reduce_steps = 64;   ///< The longest loop of a reduction before it is split into passes.
  int depthwise_width = 4;   ///< Neighbouring pixels that share their loads.

  int tile_rows = 4;          ///< At most.
  int tile_vectors = 1;       ///< At most, across a tile.
  int tile_accumulators = 4;  ///< Vectors that fit in registers.
  int panel_tiles = 8;        ///< Tiles across one panel of the packed right-hand matrix.
  int depth_step = 4;         ///< 4 loads the left-hand matrix as vectors, 1 as scalars.
  Index band_bytes = 0;       ///< How much of the left-hand matrix should stay cached while panels pass.

  int block_group_size = 0;  ///< If not 0, so many work-items share the loads of a product.
  Index busy_items = 0;      ///< A product with fewer tiles is split along its depth.

  bool subgroup_sums = false;
  bool byte_dots = false;
  bool matrix_cores = false;  ///< Used only with `f16_storage`.
  bool library_gemm = false;
  bool f16_storage = false;  ///< The precision "f16".
  /// In the units of `effort_of`. A phone's screen stutters, and later its watchdog fires, if one takes long.
  double submission_effort = 2e9;

  Index winograd_tile = 2;    ///< At most. A tile of 4 holds 36 vectors in registers.
  int weight_cost = 16;       ///< Multiply-adds in the time that fetching one weight takes.
  int transform_cost = 32;    ///< The same for storing and fetching one transformed value.
  Index scratch_factor = 16;  ///< Widens the strips of a Winograd convolution, to keep a GPU busy.
};

Tuning tuning_for(const Capabilities& capabilities);

/// What to try, in this order, when a driver cannot compile a kernel.
std::vector<Tuning> simpler_tunings(const Capabilities& capabilities);

/// A device as the selector sees it.
struct Target {
  Capabilities capabilities;
  Tuning tuning = tuning_for(capabilities);
  /// What `tune` found better for some instructions, by their signatures.
  std::map<std::string, std::shared_ptr<const Target>> winners = {};
};

/// For a MatMul or a Conv. It does not depend on the rows of a product with one matrix, so that all input
/// shapes share one packing of the weights.
int tile_vectors_for(const Instruction& product, Index depth, const Tuning& tuning);
/// In bytes for each step along the depth, so that the tiles of a band together cover one panel.
Index fetch_ahead_step(const View& panels, Index band_tiles);
/// `products` counts the multiply-adds of the whole instruction.
int tile_rows_for(Index rows, int vectors, Index products, const Tuning& tuning);

}  // namespace anygpu::detail
