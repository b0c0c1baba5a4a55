#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "device/capabilities.hpp"
#include "ir/function.hpp"

namespace anygpu::detail {

/// The parameters that make one kernel source fast on very different processors.
struct Tuning {
  int lanes = 4;                   ///< Elements in a vector.
  int group_size = 64;             ///< One size for most kernels, because PoCL compiles again for each.
  int largest_group = group_size;  ///< For work-items that share a sum.
  bool texel_loads = false;        ///< Read floats through the texture unit.
  int items_per_row = 64;          ///< Work-items that share one long row; a power of two.
  Index elements_per_item = 4;     ///< What one work-item covers in the kernels that sweep over their output.
  Index max_reduce_steps = 64;     ///< The longest loop of a reduction before it is split into passes.
  int depthwise_width = 4;         ///< Neighbouring pixels that share their loads.

  int tile_rows = 4;          ///< The most rows in a GEMM's register tile.
  int tile_vectors = 1;       ///< The most vectors across it.
  int tile_accumulators = 4;  ///< Vectors that fit in registers.
  int panel_tiles = 8;        ///< Tiles across one panel of the packed right-hand matrix.
  int k_step = 4;             ///< 4 loads the left-hand matrix as vectors, 1 as scalars.
  Index band_bytes = 0;       ///< The size of a band: the left-hand rows that stay cached while panels pass.

  int block_group_size = 0;        ///< If not 0, so many work-items share the loads of a GEMM.
  Index least_blocks = 0;          ///< Fewer work-groups would leave cores idle.
  Index items_to_fill_device = 0;  ///< Work with fewer items is cut finer.

  /// Attention with no more scores than this, and with no key that it could skip, runs as two products.
  Index most_stored_scores = 0;
  bool has_attention_kernel = true;
  bool has_matvec_kernel = true;
  bool saves_launches = true;  ///< By merging instructions. A CPU does better with them apart.
  bool subgroup_sums = false;
  bool byte_dots = false;
  bool dots_take_unsigned_left = false;  ///< As x86's do. The right-hand bytes are always signed.
  bool matrix_cores = false;
  bool library_gemm = false;
  bool f16_storage = false;  ///< The precisions "f16" and "f16-math".
  bool f16_math = false;
  /// In the units of `cost_of`. A long submission makes a phone's screen stutter, or its watchdog fire.
  double max_submission_cost = 2e9;

  Index winograd_tile = 2;    ///< The largest tile. One of 4 holds 36 vectors in registers.
  int weight_cost = 32;       ///< Multiply-adds in the time that fetching one weight takes.
  int transform_cost = 64;    ///< The same for storing and fetching one transformed value.
  double launch_cost = 0;     ///< The same for one more launch.
  Index scratch_factor = 16;  ///< Widens the strips of a Winograd convolution, to keep a GPU busy.

  /// Whether a work-item has a CPU's core to itself.
  bool is_one_core() const { return group_size == 1; }
};

Tuning tuning_for(const Capabilities& capabilities);

/// Takes a precision of SessionOptions.
void set_precision(Tuning& tuning, std::string_view precision, const Capabilities& capabilities);

/// What to try, in this order, when a driver cannot compile a kernel.
std::vector<Tuning> simpler_tunings(const Capabilities& capabilities);

/// A device as the selector sees it.
struct Target {
  Capabilities capabilities;
  Tuning tuning = tuning_for(capabilities);
  /// What `tune` found better for some instructions, by their signatures.
  std::map<std::string, std::shared_ptr<const Target>> winners = {};

  /// Mali's work-items have 64 at most, and an unknown GPU may be like it.
  bool has_few_registers() const {
    return capabilities.processor == Processor::mali || capabilities.processor == Processor::unknown;
  }
};

/// For a MatMul or a Conv. It does not depend on the rows of an unbatched GEMM, so that all input
/// shapes share one packing of the weights.
int tile_vectors_for(const Instruction& gemm, Index k, const Tuning& tuning);
/// How many bytes a tile prefetches at each step along K, so that the tiles of a band together fetch the next
/// panel.
Index fetch_ahead_step(const View& panels, Index band_tiles);
/// `multiply_adds` is the count for the whole instruction.
int tile_rows_for(Index rows, int vectors, Index multiply_adds, const Tuning& tuning);

}  // namespace anygpu::detail
