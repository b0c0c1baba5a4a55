// The variant and the work split of kernels/attention.cl, which explains the terms.
#include "select/attention_launch.hpp"

#include <algorithm>
#include <cmath>

#include "select/attention_parts.hpp"
#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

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

/// So few queries are those of one token's heads, or of a short guess at several tokens.
constexpr Index few_queries = 8;

/// Only `parts` depends on the number of keys, so a longer cache compiles nothing.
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
    const Index per_tile = depth / (4 * steps) + 2 * team / steps + steps + loops_in_a_tile + rows * epilogue;
    return ceil_div(keys, tile_keys()) * per_tile + (rows * vectors + 1) * (parts + 2 + epilogue) + margin;
  }
};

Index queries_of(const Instruction& attention) { return attention.inputs[0].size(-2); }
Index batches_of(const Instruction& attention) { return attention.inputs[0].layout.axes(0, -2).count(); }

AttentionSplit split_attention(const Instruction& attention, const Target& target) {
  const Capabilities& capabilities = target.capabilities;
  const AttentionTuning tuning = attention_tuning(capabilities.processor);
  const Index shares = std::get<Attention>(attention.primitive).shares;
  const Index queries = queries_of(attention);
  const Index keys = ceil_div(attention.inputs[1].size(-1), shares);
  const Index head_vectors = ceil_div(attention.inputs[2].size(-1), 4);

  // With one query there are few groups, so each is larger.
  AttentionSplit split{.group_size = tuning.group_size * (queries == 1 ? 2 : 1), .steps = tuning.steps};
  while (split.group_size > std::max<Index>(capabilities.info.max_group_size, largest_team))
    split.group_size /= 2;
  split.team = std::clamp(next_power_of_two(head_vectors), smallest_team, largest_team);
  split.vectors = ceil_div(head_vectors, split.team);
  // The addresses of single elements take the registers of a second row, and so does finding a share of the
  // keys from a length that lies among the queries.
  const auto has_single_elements = [&](const View& view) {
    return !has_vector_rows(view.layout, capabilities);
  };
  const bool is_cramped = target.has_few_registers() &&
                          (std::ranges::any_of(scoring_of(attention).operands, has_single_elements) ||
                           (shares > 1 && has_lengths_among_queries(attention)));
  split.rows = is_cramped ? 1 : std::clamp<Index>(tuning.sum_vectors / split.vectors, 1, queries);

  // Teams with different queries share the loads of keys and values, so they part only if others would idle.
  const auto leaves_idle = [&] {
    return split.row_teams() * split.rows >= 2 * queries ||
           batches_of(attention) * shares * split.blocks_for(queries) * split.group_size <
               target.tuning.items_to_fill_device;
  };
  while (split.row_teams() > 1 && split.tile_keys() < keys && leaves_idle()) split.parts *= 2;
  return split;
}

/// What attention.h needs.
LaunchBuilder start_attention(const Instruction& attention, const Function& function, const Target& target) {
  const auto& how = std::get<Attention>(attention.primitive);
  const std::vector<View>& inputs = attention.inputs;
  const Index batch_axes = inputs[0].rank() - 2;
  LaunchBuilder launch("attention", attention, function, target);
  launch.define("DEPTH", inputs[0].size(-1));
  launch.define("VALUE_DEPTH", inputs[2].size(-1));
  launch.define("SKIPS_KEYS", how.fresh_keys || how.window > 0);
  launch.define("HAS_SHARES", how.shares > 1);
  const auto add_matrices = [&](std::string_view name, std::string_view stride, const View& view) {
    launch.input(name, view, batch_axes);
    launch.param(stride, view.layout.stride(-2));
  };
  add_matrices("queries", "query_stride", inputs[0]);
  add_matrices("keys", "key_stride", inputs[1].transposed());
  add_matrices("values", "value_stride", inputs[2]);

  Epilogue scoring = scoring_of(attention);
  if (target.tuning.is_one_core())
    std::ranges::transform(scoring.operands, scoring.operands.begin(), &View::transposed);
  launch.expression("SCORING", scoring, "m", "SCORE_OPERAND");
  launch.define("LENGTHS", !how.length_offset ? 0 : has_lengths_among_queries(attention) ? 2 : 1);
  if (how.length_offset && !has_lengths_among_queries(attention))
    launch.scalar_input("lengths", inputs.back(), batch_axes);
  launch.param("length_offset", how.length_offset.value_or(0));
  launch.param("query_count", queries_of(attention));
  launch.param("key_count", inputs[1].size(-1));
  launch.param("first_lag", how.fresh_keys.value_or(0) - 1);
  launch.param("window", how.window > 0 ? std::min(how.window, inputs[1].size(-1)) : inputs[1].size(-1));
  launch.divisor("shares", how.shares);
  launch.note_dividend(inputs[1].size(-1) + how.shares);
  declare_undefined_rows(launch, how.undefined);
  return launch;
}

Step attention_in_teams(LaunchBuilder& launch, const Instruction& attention, const Target& target) {
  const AttentionSplit split = split_attention(attention, target);
  const Index shares = std::get<Attention>(attention.primitive).shares;
  const Index blocks = split.blocks_for(queries_of(attention));
  launch.set_group_size(static_cast<int>(split.group_size));
  launch.define("TEAM", split.team);
  launch.define("ROWS", split.rows);
  launch.define("VECTORS", split.vectors);
  launch.define("STEPS", split.steps);
  launch.divisor("blocks_down", blocks);
  launch.param("row_team_bits", log2_of(split.row_teams()));
  launch.param("parts", split.parts);
  return launch.finish(batches_of(attention) * blocks * shares * split.group_size,
                       split.loop_iterations(ceil_div(attention.inputs[1].size(-1), shares) + 4,
                                             attention.inputs[0].size(-1), launch.epilogue_iterations()));
}

Step attention_in_lanes(LaunchBuilder& launch, const Instruction& attention, const Target& target) {
  const Index vectors = query_vectors_for(queries_of(attention), target.tuning.lanes);
  const Index blocks = ceil_div(queries_of(attention), vectors * target.tuning.lanes);
  launch.define("VECTORS", vectors);
  launch.define("STEPS", vectors == 1 || target.tuning.tile_accumulators >= 16 ? 8 : 4);
  launch.divisor("blocks_down", blocks);
  return launch.finish(batches_of(attention) * blocks * std::get<Attention>(attention.primitive).shares, 0);
}

}  // namespace

bool suits_attention_kernel(const Instruction& attention, const Target& target) {
  const Capabilities& capabilities = target.capabilities;
  if (std::max(attention.inputs[0].size(-1), attention.inputs[2].size(-1)) > largest_head ||
      !target.tuning.has_attention_kernel)
    return false;
  return target.tuning.is_one_core()
             ? capabilities.has_pointers
             : target.tuning.lanes == 4 && capabilities.info.max_group_size >= largest_team &&
                   split_attention(attention, target).shared_bytes() <= capabilities.max_shared_bytes;
}

Index shares_of_keys(const Instruction& attention, const Target& target) {
  if (queries_of(attention) > few_queries) return 1;
  // The join is one more launch, so each share must be worth a good part of one.
  constexpr Index shortest_share = 128;
  constexpr Index fewest_keys = 512;
  constexpr Index most_shares = 64;
  constexpr Index groups_for_a_cpu = 16;
  const Index keys = attention.inputs[1].size(-1);
  const Index groups =
      std::max(target.tuning.items_to_fill_device / target.tuning.group_size, groups_for_a_cpu);
  return keys < fewest_keys
             ? 1
             : std::min({ceil_div(groups, batches_of(attention)), keys / shortest_share, most_shares});
}

void pack_attention(Instruction& attention, Repacker& repacker, const Target& target) {
  constexpr Index most_passes_in_place = 4;
  if (!target.tuning.is_one_core() &&
      queries_of(attention) <= most_passes_in_place * split_attention(attention, target).rows)
    return;
  std::vector<View>& inputs = attention.inputs;
  inputs[0] = repacker.with_unit_columns(inputs[0]);
  inputs[1] = repacker.with_unit_columns(inputs[1].transposed()).transposed();
  inputs[2] = repacker.with_unit_columns(inputs[2]);
}

void declare_undefined_rows(LaunchBuilder& launch, Attention::Undefined undefined) {
  launch.float_param("masked_row_factor", undefined == Attention::nan ? NAN : 0);
  launch.param("zeroes_nan", undefined == Attention::zero);
}

Step attention_launch(const Instruction& attention, const Function& function, const Target& target) {
  LaunchBuilder launch = start_attention(attention, function, target);
  return target.tuning.is_one_core() ? attention_in_lanes(launch, attention, target)
                                     : attention_in_teams(launch, attention, target);
}

}  // namespace anygpu::detail
