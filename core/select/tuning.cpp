#include "select/tuning.hpp"

#include <algorithm>

#include "device/command.hpp"

namespace anygpu::detail {
namespace {

#ifdef __x86_64__
constexpr bool is_x86 = true;
#else
constexpr bool is_x86 = false;
#endif

/// PoCL and the host: one work-item fills a core's vector registers by itself.
Tuning for_cpu_vectors(const Capabilities& capabilities) {
  const bool many_registers = capabilities.vector_registers >= 32;
  return {.lanes = capabilities.vector_lanes,
          .group_size = 1,
          .items_per_row = 1,
          .elements_per_item = 4096,
          .max_reduce_steps = 1024,
          .depthwise_width = 7,
          .tile_rows = 12,
          .tile_vectors = many_registers ? 4 : 2,
          .tile_accumulators = many_registers ? 24 : 12,
          .panel_tiles = 1,
          .k_step = 1,
          .band_bytes = Index{256} * 1024,
          .saves_launches = false,
          .dots_take_unsigned_left = is_x86,
          .max_submission_cost = 2e10,
          .winograd_tile = 4,
          .weight_cost = 24,
          .transform_cost = 24,
          .scratch_factor = 1};
}

/// lavapipe: work-items are a core's lanes, every load is a gather, and only texel loads are quick.
Tuning for_cpu_lanes() {
  return {.texel_loads = true,
          .items_per_row = 1,
          .elements_per_item = 32,
          .max_reduce_steps = 1024,
          .tile_rows = 16,
          .tile_vectors = 2,
          .tile_accumulators = 32,
          .most_stored_scores = 1 << 22,
          .saves_launches = false,
          .max_submission_cost = 2e10,
          .winograd_tile = 4,
          .weight_cost = 4,
          .transform_cost = 24,
          .scratch_factor = 1};
}

/// Where the driver does not say, those of a middling GPU of the family.
Index cores_of(const Capabilities& capabilities) {
  if (capabilities.cores > 0) return capabilities.cores;
  return capabilities.processor != Processor::desktop_gpu ? 4 : capabilities.is_discrete ? 48 : 12;
}

Tuning for_phone(const Capabilities& capabilities) {
  constexpr Index items_per_core = 1024;
  Tuning tuning{.largest_group = 128,
                .depthwise_width = 7,
                .band_bytes = Index{128} * 1024,
                .items_to_fill_device = std::max<Index>(cores_of(capabilities), 4) * items_per_core,
                .subgroup_sums = capabilities.has_subgroup_sums};
  if (capabilities.processor == Processor::adreno) {
    tuning.texel_loads = true;
    tuning.tile_vectors = 2;
    tuning.tile_rows = tuning.tile_accumulators = 8;
  } else {
    // An unknown GPU may be like Mali, with few registers and slow shared memory.
    tuning.items_per_row = 16;
  }
  return tuning;
}

Tuning for_desktop(const Capabilities& capabilities) {
  const Index cores = cores_of(capabilities);
  const int most_items = capabilities.info.max_group_size;
  constexpr Index items_per_core = 512;
  return {.group_size = 128,
          .largest_group = 256,
          .tile_vectors = 2,
          .tile_accumulators = 8,
          .band_bytes = Index{2} << 20,
          .block_group_size = most_items >= 256   ? 256
                              : most_items >= 128 ? 128
                                                  : 0,
          .least_blocks = cores,
          .items_to_fill_device = cores * items_per_core,
          .subgroup_sums = capabilities.has_subgroup_sums,
          .max_submission_cost = capabilities.is_discrete ? 1e11 : 1e10,
          // A core does about so many multiply-adds in the 2 microseconds between dependent launches.
          .launch_cost = 4e5 * static_cast<double>(cores)};
}

Tuning for_processor(const Capabilities& capabilities) {
  if (capabilities.processor == Processor::cpu)
    return capabilities.subgroup_size > 1 ? for_cpu_lanes() : for_cpu_vectors(capabilities);
  return capabilities.processor == Processor::desktop_gpu ? for_desktop(capabilities)
                                                          : for_phone(capabilities);
}

Tuning within_group_limit(Tuning tuning, const Capabilities& capabilities) {
  while (tuning.group_size > capabilities.info.max_group_size) tuning.group_size /= 2;
  while (tuning.largest_group > capabilities.info.max_group_size) tuning.largest_group /= 2;
  tuning.items_per_row = std::min(tuning.items_per_row, tuning.group_size);
  return tuning;
}

}  // namespace

Tuning tuning_for(const Capabilities& capabilities) {
  Tuning tuning = within_group_limit(for_processor(capabilities), capabilities);
  // lavapipe only spells out its dot products and its matrices.
  const bool is_lavapipe = capabilities.processor == Processor::cpu && capabilities.subgroup_size > 1;
  tuning.byte_dots = capabilities.byte_dots == Feature::usable && !is_lavapipe;
  tuning.matrix_cores = capabilities.has_matrix_cores() && !is_lavapipe;
  return tuning;
}

void set_precision(Tuning& tuning, std::string_view precision, const Capabilities& capabilities) {
  tuning.f16_storage = precision != "f32" && !capabilities.takes_primitives;
  // The kernels have vectors of four halves only, so a CPU's wide ones would be lost.
  tuning.f16_math = precision == "f16-math" && capabilities.has_f16_math && !tuning.is_one_core();
  tuning.matrix_cores |= tuning.f16_math && capabilities.has_matrix_cores();
}

std::vector<Tuning> simpler_tunings(const Capabilities& capabilities) {
  constexpr Tuning plainest{.group_size = 8,
                            .items_per_row = 1,
                            .depthwise_width = 1,
                            .tile_rows = 1,
                            .tile_accumulators = 1,
                            .k_step = 1,
                            .has_attention_kernel = false,
                            .has_matvec_kernel = false,
                            .saves_launches = false,
                            .winograd_tile = 1};
  return {within_group_limit({.depthwise_width = 2}, capabilities),
          within_group_limit(plainest, capabilities)};
}

int tile_vectors_for(const Instruction& gemm, Index k, const Tuning& tuning) {
  const Index columns = gemm.output.size(-1);
  const auto widest =
      static_cast<int>(read_slack / size_of(compute_type(gemm.inputs[0].type)) / tuning.lanes);
  // A decoder's attention has one row and a length that grows, which must not bring new variants.
  if (gemm.is<MatMul>() && gemm.output.rank() > 2 && gemm.output.size(-2) == 1)
    return std::min(tuning.tile_vectors, widest);
  // A narrower tile wastes fewer columns, but loads the left-hand matrix more often. Such a load costs about
  // a third of the work on one vector.
  constexpr Index cost_per_vector = 3;
  constexpr Index cost_per_tile = 1;
  const auto cost = [&](Index vectors) {
    return ceil_div(columns, vectors * tuning.lanes) * (cost_per_vector * vectors + cost_per_tile);
  };
  // A CPU's cache must hold one panel and the next, so a long K gets narrow ones.
  const Index widest_panel_bytes = k * widest * tuning.lanes * Index{sizeof(float)};
  const bool has_long_k = tuning.is_one_core() && widest_panel_bytes > 3 * tuning.band_bytes / 2;
  int best = 1;
  for (int vectors = 2; vectors <= std::min({tuning.tile_vectors, widest, has_long_k ? 2 : widest});
       ++vectors) {
    if (cost(vectors) <= cost(best)) best = vectors;
  }
  return best;
}

Index fetch_ahead_step(const View& panels, Index band_tiles) {
  constexpr Index cache_line = 64;
  return std::min(
      ceil_div(panels.size(-1) * static_cast<Index>(size_of(compute_type(panels.type))), band_tiles),
      cache_line);
}

int tile_rows_for(Index rows, int vectors, Index multiply_adds, const Tuning& tuning) {
  if (rows <= 2) return 1;
  const int most = std::min(tuning.tile_rows, tuning.tile_accumulators / vectors);
  // Each height is another kernel to compile, so a lower one must save a good share of much work.
  constexpr Index much_work = 25'000'000;
  constexpr Index least_percent_saved = 6;
  const int lower = std::max(most * 5 / 6, 1);
  const bool saves_padding = round_up(rows, lower) * 100 < round_up(rows, most) * (100 - least_percent_saved);
  return multiply_adds >= much_work && saves_padding ? lower : most;
}

}  // namespace anygpu::detail
