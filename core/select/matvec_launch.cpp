// The variant and the work split of kernels/matvec.cl, which explains the terms.
#include "select/matvec_launch.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "select/gemm_launch.hpp"
#include "select/legalize.hpp"
#include "select/loop_budget.hpp"

namespace anygpu::detail {
namespace {

struct MatvecTuning {
  int group_size;
  int across;        ///< The most members of a team. Their loads are neighbours in memory.
  int accumulators;  ///< Vectors of sums that fit in registers, beside what decoding takes.
  bool unrolls;      ///< Whether the loads of a whole chunk can be in flight at once.
  /// Whether one instruction converts any byte of a word, which is then quicker than masking each code.
  bool converts_bytes = false;
};

MatvecTuning matvec_tuning(const Target& target) {
  switch (target.capabilities.processor) {
    case Processor::desktop_gpu: return {256, 16, 8, true};
    case Processor::adreno: return {128, 16, 4, false};
    case Processor::cpu: return {8, 8, 16, true};
    case Processor::mali: return {64, 8, 2, false, true};
    default: return {64, 8, 2, false};
  }
}

struct MatvecSplit {
  Index rows, vectors = 1, across = 1, teams = 1;
  bool unrolls = true;
};

Index step_of(const Instruction& product, const Target& target) {
  const Panels& panels = product.panels;
  return std::max<Index>(target.tuning.lanes, panels.kind == Panels::blocked ? panels.codes_per_word() : 1);
}

/// The longest that lies within a block, and that divides K.
Index chunk_of(const Instruction& product, const Target& target) {
  const bool is_blocked = product.panels.kind == Panels::blocked;
  const Index k = product.inputs[0].size(-1);
  return std::gcd(is_blocked ? std::gcd(k, product.panels.block_size) : k,
                  std::max<Index>(is_blocked ? 32 : 16, step_of(product, target)));
}

MatvecSplit split_matvec(const Instruction& product, const Target& target) {
  const Tuning& tuning = target.tuning;
  const Index matrices = std::get<MatMul>(product.primitive).is_paired ? 2 : 1;
  const auto rows_within = [&](Index accumulators) {
    const auto most = std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(accumulators / matrices, 1)));
    return std::min(next_power_of_two(product.output.size(0)), static_cast<Index>(most));
  };
  const Index panel_vectors = product.inputs[1].size(-1) / tuning.lanes;
  if (tuning.is_one_core()) {
    const Index rows = rows_within(tuning.tile_accumulators * 2 / 3 / panel_vectors);
    return {.rows = rows, .vectors = panel_vectors, .unrolls = false};
  }
  const MatvecTuning own = matvec_tuning(target);
  const Index vectors = target.capabilities.processor == Processor::cpu ? product.panels.tile_vectors : 1;
  MatvecSplit split{rows_within(own.accumulators / vectors), vectors, own.across};
  split.unrolls = own.unrolls && split.rows == 1;
  Index group_size = std::min(own.group_size, target.capabilities.info.max_group_size);
  while (group_size * split.rows * matrices * 16 > target.capabilities.max_shared_bytes / 2) group_size /= 2;
  split.across = std::min(split.across, group_size);
  if (tuning.items_to_fill_device == 0) return split;

  // Narrower teams make more groups, but each load should still fill half a cache line.
  constexpr Index least_across = 4;
  const Index column_vectors = ceil_div(product.output.size(1), tuning.lanes);
  while (split.across > least_across &&
         column_vectors / split.across * group_size < 2 * tuning.items_to_fill_device)
    split.across /= 2;
  const Index chunks = product.inputs[0].size(-1) / chunk_of(product, target);
  split.teams = std::min(group_size / split.across, next_power_of_two(chunks));
  return split;
}

}  // namespace

bool suits_matvec(const Instruction& product, const Function& function, const Target& target) {
  const View& left = product.inputs[0];
  if (!target.tuning.has_matvec_kernel || product.output.rank() != 2 ||
      product.output.size(0) > most_matvec_rows || compute_type(left.type) != DataType::float32 ||
      left.count() == 0 || !function.is_constant(product.inputs[1]))
    return false;
  return target.capabilities.takes_primitives || (chunk_of(product, target) % step_of(product, target) == 0 &&
                                                  has_vector_rows(left.layout, target.capabilities));
}

Step matvec_launch(const Instruction& product, const Function& function, const Target& target) {
  const auto& how = std::get<MatMul>(product.primitive);
  const View& left = product.inputs[0];
  const View& panels = product.inputs[1];
  const MatvecSplit split = split_matvec(product, target);
  const Index item_columns = split.vectors * target.tuning.lanes;
  const Index step = step_of(product, target);

  LaunchBuilder launch("matvec", product, function, target);
  launch.set_group_size(static_cast<int>(split.across * split.teams));
  launch.define("ROWS", split.rows);
  launch.define("VECTORS", split.vectors);
  launch.define("ACROSS", split.across);
  launch.define("TEAMS", split.teams);
  launch.define("CHUNK", chunk_of(product, target));
  launch.define("STEP", step);
  launch.define("UNROLLS_CHUNKS", split.unrolls);
  launch.define("CONVERTS_BYTES", matvec_tuning(target).converts_bytes);
  launch.define("PAIRED", how.is_paired);
  launch.define("NORMALIZES", how.epsilon.has_value());
  launch.define("PANELS", product.panels.kind);
  launch.input("a", left);
  launch.input("b", panels, 0);
  if (how.is_paired) launch.input("partners", product.inputs[2], 0);
  if (how.epsilon) launch.input("gains", product.inputs.back());
  launch.float_param("epsilon", how.epsilon.value_or(0));
  launch.param("k_total", left.size(-1));
  launch.param("b_panel_skip", panels.layout.stride(0) - panels.size(-1));
  launch.param("b_k_stride", panels.layout.stride(1));
  launch.param("panel_shift", log2_of(panels.size(-1) / item_columns));
  launch.param("last_item", ceil_div(product.output.size(1), item_columns) - 1);
  launch.note_dividend(left.size(-1));
  if (product.panels.kind == Panels::blocked) declare_blocked_panels(launch, product.panels);
  return launch.finish({ceil_div(product.output.size(0), split.rows),
                        ceil_div(product.output.size(1), split.across * item_columns), 1},
                       loop_budget::of_tile(1, 3 * left.size(-1) / step / split.teams,
                                            split.rows * split.vectors, launch.epilogue_iterations()));
}

}  // namespace anygpu::detail
