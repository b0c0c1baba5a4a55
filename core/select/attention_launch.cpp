// The variant and the work split of kernels/attention.cl, which explains the terms.
#include "select/attention_launch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/fail.hpp"
#include "select/launch_builder.hpp"
#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

/// The sums of a longer head would not fit in a team's registers.
constexpr Index largest_head = 256;
constexpr Index smallest_team = 8;
constexpr Index largest_team = 32;

struct AttentionTuning {
  Index group_size;
  Index sum_vectors;  ///< That a work-item has registers for, beside as many of scores. At most 4.
  Index steps;        ///< Divides the smallest team.
};

AttentionTuning attention_tuning(Processor processor) {
  switch (processor) {
    case Processor::desktop_gpu: return {128, 4, 4};
    case Processor::adreno: return {64, 4, 1};
    default: return {64, 2, 1};
  }
}

/// Only `parts` depends on the lengths, beyond whether there is one query, so a new length compiles nothing.
struct AttentionSplit {
  Index group_size, team, vectors, rows, steps;
  Index parts = 1;

  Index teams() const { return group_size / team; }
  Index row_teams() const { return teams() / parts; }
  Index blocks_for(Index queries) const { return ceil_div(queries, row_teams() * rows); }
  Index tile_keys() const { return parts * team * 4; }

  Index shared_bytes() const {
    const Index slots = teams() * (team + 1);
    return ((rows + 1) * slots + teams()) * 16 + teams() * rows * 4;
  }

  /// In the sense of loop_budget.hpp. Each loop takes one iteration more to leave it.
  Index loop_iterations(Index keys, Index depth, Index epilogue) const {
    constexpr Index loops_in_a_tile = 5;
    constexpr Index margin = 64;
    const Index per_tile = depth / (4 * steps) + 2 * team / steps + steps + loops_in_a_tile;
    return ceil_div(keys, tile_keys()) * per_tile + (rows * vectors + 1) * (parts + 2 + epilogue) + margin;
  }
};

AttentionSplit split_attention(const Instruction& attention, const Target& target) {
  const Capabilities& capabilities = target.capabilities;
  const AttentionTuning tuning = attention_tuning(capabilities.processor);
  const Index batches = attention.output.layout.axes(0, -2).count();
  const Index queries = attention.output.size(-2);
  const Index keys = attention.inputs[1].size(-1);
  const Index head_vectors = ceil_div(attention.output.size(-1), 4);

  // With one query there are few groups, so each is larger.
  AttentionSplit split{.group_size = tuning.group_size * (queries == 1 ? 2 : 1), .steps = tuning.steps};
  while (split.group_size > capabilities.info.max_group_size) split.group_size /= 2;
  if (split.group_size < largest_team) {
    fail<UnsupportedError>("attention needs groups of {} work-items, and the device allows at most {}",
                           largest_team, capabilities.info.max_group_size);
  }
  split.team = std::clamp(static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(head_vectors))),
                          smallest_team, largest_team);
  split.vectors = ceil_div(head_vectors, split.team);
  // The addresses of single elements take the registers of a second row.
  const bool is_cramped = target.has_few_registers() && attention.inputs.size() > 3 &&
                          !has_vector_rows(attention.inputs[3].layout, capabilities);
  split.rows = queries == 1 || is_cramped ? 1 : tuning.sum_vectors / split.vectors;

  // Teams with different queries share the loads of keys and values, so they part only if others would idle.
  const auto leaves_idle = [&] {
    return split.row_teams() * split.rows >= 2 * queries ||
           batches * split.blocks_for(queries) * split.group_size < target.tuning.items_to_fill_device;
  };
  while (split.row_teams() > 1 && split.tile_keys() < keys && leaves_idle()) split.parts *= 2;
  return split;
}

View transposed_matrices(const View& view) { return view.with(view.layout.moved(-1, -2)); }

}  // namespace

void pack_attention(Instruction& attention, Repacker& repacker, const Target& target) {
  const AttentionSplit split = split_attention(attention, target);
  constexpr Index most_passes_in_place = 4;
  if (attention.output.size(-2) <= most_passes_in_place * split.rows) return;
  std::vector<View>& inputs = attention.inputs;
  inputs[0] = repacker.with_unit_columns(inputs[0]);
  inputs[1] = transposed_matrices(repacker.with_unit_columns(transposed_matrices(inputs[1])));
  inputs[2] = repacker.with_unit_columns(inputs[2]);
}

Step attention_launch(const Instruction& attention, const Function& function, const Target& target) {
  const Capabilities& capabilities = target.capabilities;
  const std::vector<View>& inputs = attention.inputs;
  const Index depth = inputs[0].size(-1);
  const Index queries = inputs[0].size(-2);
  const Index keys = inputs[1].size(-1);
  if (const Index head = std::max(depth, attention.output.size(-1)); head > largest_head)
    fail<UnsupportedError>("attention takes heads of at most {}, and this one has {}", largest_head, head);
  if (target.tuning.lanes != 4)
    fail<UnsupportedError>("attention needs vectors of 4 lanes, and the device has {}", target.tuning.lanes);
  const AttentionSplit split = split_attention(attention, target);
  if (split.shared_bytes() > capabilities.max_shared_bytes) {
    fail<UnsupportedError>("attention needs {} bytes of shared memory, and the device has {}",
                           split.shared_bytes(), capabilities.max_shared_bytes);
  }

  LaunchBuilder launch("attention", attention, function, target);
  launch.set_group_size(static_cast<int>(split.group_size));
  launch.define("DEPTH", depth);
  launch.define("TEAM", split.team);
  launch.define("ROWS", split.rows);
  launch.define("VECTORS", split.vectors);
  launch.define("STEPS", split.steps);
  launch.define("HAS_MASK", inputs.size() > 3);
  const auto add_matrices = [&](std::string_view name, std::string_view stride, const View& view) {
    launch.input(name, view, view.rank() - 2);
    launch.param(stride, view.layout.stride(-2));
  };
  add_matrices("queries", "query_stride", inputs[0]);
  add_matrices("keys", "key_stride", transposed_matrices(inputs[1]));
  add_matrices("values", "value_stride", inputs[2]);
  if (inputs.size() > 3) add_matrices("mask", "mask_stride", inputs[3]);
  launch.param("query_count", queries);
  launch.param("key_count", keys);
  launch.divisor("blocks_down", split.blocks_for(queries));
  launch.param("row_team_bits", std::countr_zero(static_cast<std::uint64_t>(split.row_teams())));
  launch.param("parts", split.parts);
  const auto& how = std::get<Attention>(attention.primitive);
  launch.float_param("scale", how.scale);
  launch.float_param("masked_row_factor", how.softmax.zeroes_masked_rows ? 0 : NAN);
  const Index groups = attention.output.layout.axes(0, -2).count() * split.blocks_for(queries);
  return launch.finish(groups * split.group_size,
                       split.loop_iterations(keys, depth, launch.epilogue_iterations()));
}

}  // namespace anygpu::detail
