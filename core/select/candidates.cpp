#include "select/candidates.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "select/matvec_launch.hpp"

namespace anygpu::detail {
namespace {

using Candidates = std::vector<Candidate>;

/// Of a GPU's four lanes each. Kernels may read a whole panel past the end of an array, and `read_slack`
/// allows no more.
constexpr int most_panel_vectors = 16;
/// More than any GPU needs to be busy, so that every small GEMM is split along K.
constexpr Index ample_items = 1 << 18;

void add_tiles(Candidates& list, const Capabilities& capabilities, bool is_one_core) {
  constexpr int registers_for_inputs = 4;
  constexpr int most_gpu_accumulators = 32;
  const int registers =
      is_one_core ? capabilities.vector_registers - registers_for_inputs : most_gpu_accumulators;
  for (const auto& [rows, vectors] :
       {std::pair(8, 2), {4, 2}, {8, 1}, {4, 1}, {12, 2}, {8, 3}, {16, 2}, {4, 4}}) {
    if (rows * vectors > registers || (is_one_core && rows * vectors < registers / 2)) continue;
    if (capabilities.takes_primitives && rows != 8) continue;  // The host's tiles have one height.
    list.push_back({fmt::format("tile_{}x{}", rows, vectors), Candidate::gemm,
                    [rows = rows, vectors = vectors](Tuning& tuning) {
                      tuning.tile_rows = rows;
                      tuning.tile_vectors = vectors;
                      tuning.tile_accumulators = rows * vectors;
                      tuning.panel_tiles = std::min(tuning.panel_tiles, most_panel_vectors / vectors);
                      tuning.block_group_size = 0;
                    }});
  }
}

void add_gpu_variants(Candidates& list, const Capabilities& capabilities, const Tuning& own) {
  const auto add = [&]<class T>(std::string name, Candidate::Work work, T Tuning::* field, T value) {
    if (own.*field != value)
      list.push_back({std::move(name), work, [=](Tuning& tuning) { tuning.*field = value; }});
  };
  for (const int size : {128, 256}) {
    if (size > capabilities.info.max_group_size) continue;
    list.push_back({fmt::format("blocks_{}", size), Candidate::gemm, [=](Tuning& tuning) {
                      tuning.block_group_size = size;
                      tuning.least_blocks = 0;
                    }});
  }
  for (const int size : {32, 128}) {
    if (size <= capabilities.info.max_group_size)
      add(fmt::format("group_{}", size), Candidate::gemm, &Tuning::group_size, size);
  }
  add("buffers", Candidate::gemm, &Tuning::texel_loads, false);
  if (capabilities.max_texels > 0) add("texels", Candidate::gemm, &Tuning::texel_loads, true);
  add("whole_depth", Candidate::gemm, &Tuning::items_to_fill_device, Index{0});
  add("split_depth", Candidate::gemm, &Tuning::items_to_fill_device, ample_items);
  add("no_byte_dots", Candidate::int8_gemm, &Tuning::byte_dots, false);
  if (capabilities.byte_dots != Feature::absent)
    add("byte_dots", Candidate::int8_gemm, &Tuning::byte_dots, true);
  if (!capabilities.has_matrix_cores()) return;
  add("matrix_cores", Candidate::f16_gemm, &Tuning::matrix_cores, true);
  add("no_matrix_cores", Candidate::f16_gemm, &Tuning::matrix_cores, false);
}

}  // namespace

std::vector<Candidate> candidates_for(const Capabilities& capabilities) {
  const Tuning own = tuning_for(capabilities);
  const bool is_one_core = own.is_one_core();
  Candidates list;
  for (const Index tile : {1, 2, 4}) {
    list.push_back({tile == 1 ? "no_winograd" : fmt::format("winograd_{}", tile), Candidate::winograd,
                    [=](Tuning& tuning) {
                      tuning.winograd_tile = tile;
                      tuning.launch_cost = tuning.weight_cost = tuning.transform_cost = 0;
                    }});
  }
  add_tiles(list, capabilities, is_one_core);
  if (capabilities.takes_primitives) return list;
  if (!is_one_core) add_gpu_variants(list, capabilities, own);
  // They are variants of the GEMM kernel, so for a few rows they compete with the matrix-vector one.
  for (Candidate& candidate : list) {
    if (candidate.work != Candidate::gemm) continue;
    candidate.apply = [variant = candidate.apply](Tuning& tuning) {
      variant(tuning);
      tuning.has_matvec_kernel = false;
    };
  }
  for (const int width : {2, 4, 7}) {
    if (width == own.depthwise_width) continue;
    list.push_back({fmt::format("depthwise_{}", width), Candidate::depthwise,
                    [=](Tuning& tuning) { tuning.depthwise_width = width; }});
  }
  if (capabilities.has_library_gemm) {
    list.push_back(
        {"clblast", Candidate::library_gemm,
         [has_it = capabilities.has_library_gemm](Tuning& tuning) { tuning.library_gemm = has_it(); }});
  }
  return list;
}

std::vector<std::string> untried_candidates(const Capabilities& capabilities) {
  std::vector<std::string> names;
  if (capabilities.byte_dots == Feature::untried) names.emplace_back("byte_dots");
  return names;
}

std::string signature_of(const Instruction& instruction, const Function& function, const Tuning& tuning) {
  const auto* conv = std::get_if<Conv>(&instruction.primitive);
  const auto* depthwise = std::get_if<Depthwise>(&instruction.primitive);
  // A product that has taken on other work has only one kernel.
  if (!conv && !depthwise && (!instruction.is<MatMul>() || is_merged_product(instruction))) return {};
  std::string text = fmt::format("{} {}",
                                 conv        ? "conv"
                                 : depthwise ? "depthwise"
                                             : "matmul",
                                 name_of(instruction.inputs[0].type));
  for (const View& view : instruction.inputs)
    text += fmt::format(" {}{}", function.is_constant(view) ? "constant " : "", fmt::join(view.shape(), "x"));
  if (conv || depthwise) {
    const Window& window = conv ? conv->window : depthwise->window;
    text +=
        fmt::format(" stride {} dilation {}", fmt::join(window.stride, "x"), fmt::join(window.dilation, "x"));
  }
  return text + (tuning.f16_math ? " f16-math" : tuning.f16_storage ? " f16" : "");
}

}  // namespace anygpu::detail
