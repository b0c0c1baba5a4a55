#include "select/gemm_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "select/f16_storage.hpp"
#include "select/legalize.hpp"
#include "select/loop_budget.hpp"
#include "select/tiling.hpp"

namespace anygpu::detail {
namespace {

/// Floats sum so many words of bytes exactly: 512 products of at most 2^15.
constexpr Index exact_words = 128;

/// Of bytes whose rows start at words. A row's last word may reach past it.
View as_words(const View& bytes) {
  Layout layout = bytes.layout;
  for (Index& stride : layout.strides) stride /= 4;
  layout.strides.back() = 1;
  layout.shape.back() = ceil_div(layout.shape.back(), 4);
  layout.offset /= 4;
  return {bytes.storage, DataType::uint32, layout};
}

class GemmChoice {
 public:
  GemmChoice(const Instruction& gemm, const Function& function, const Target& target)
      : instruction_(gemm),
        function_(function),
        inputs_(gemm.inputs),
        left_(gemm.panels.kind == Panels::bytes ? as_words(gemm.inputs[0]) : gemm.inputs[0]),
        panels_(gemm.panels),
        output_(gemm.output),
        target_(target),
        tuning_(target.tuning),
        conv_(std::get_if<Conv>(&gemm.primitive)),
        batch_axes_(conv_ ? 1 : left_.rank() - 2),
        product_{.batches = output_.layout.axes(0, batch_axes_).count(),
                 .rows = output_.layout.axes(batch_axes_, -1).count(),
                 .columns = output_.size(-1),
                 .taps = conv_ ? conv_->window.taps() : 1,
                 .k_per_tap = left_.size(-1),
                 .panel_width = inputs_[1].size(-1)} {}

  Step launch() const {
    const bool of_bytes = panels_.kind == Panels::bytes;
    if (suits_matrix_cores()) {
      if (const auto block = matrix_block_for(product_, of_bytes, target_)) return on_matrix_cores(*block);
    }
    if (compute_type(left_.type) == DataType::float32 && suits_blocks(4)) {
      if (const auto block = block_for(product_, target_)) return in_blocks(*block);
    }
    return in_tiles();
  }

 private:
  bool suits_blocks(Index unit) const {
    return product_.k_per_tap % unit == 0 && left_.count() > 0 && product_.panel_width >= unit &&
           has_vector_rows(left_.layout, target_.capabilities) &&
           std::has_single_bit(static_cast<std::uint64_t>(product_.panel_width));
  }

  bool suits_matrix_cores() const {
    if (!tuning_.matrix_cores) return false;
    if (panels_.kind == Panels::bytes) return suits_blocks(4);
    // Products of float16 are exact in float32, so those need no permission.
    const auto is_f16 = [&](const View& view) { return function_.form_of(view) == DataType::float16; };
    return compute_type(left_.type) == DataType::float32 && suits_blocks(8) &&
           (instruction_.has_f16_factors || (is_f16(left_) && is_f16(inputs_[1])));
  }

  /// Declares what all the kernels share, but for `a` and `b` themselves.
  LaunchBuilder start(std::string_view kernel) const {
    LaunchBuilder launch(kernel, instruction_, function_, target_);
    const View& panels = inputs_[1];
    launch.define("HAS_WINDOW", conv_ != nullptr);
    if (conv_) {
      launch.window(conv_->window, left_.layout.axes(1, 6), output_.layout.axes(1, 6));
    } else {
      launch.param("a_row_stride", left_.layout.stride(-2));
    }
    launch.param("b_panel_skip", panels.layout.stride(-3) - product_.panel_width);
    launch.param("b_k_stride", panels.layout.stride(-2));
    launch.divisor("k_per_tap", product_.k_per_tap);
    launch.note_dividend(2 * product_.taps * product_.k_per_tap);
    launch.param("batch_rows", product_.rows);
    launch.define("PANELS", panels_.kind);
    if (panels_.kind == Panels::plain) return launch;
    panels_.kind == Panels::bytes ? declare_bytes(launch) : declare_blocks(launch);
    return launch;
  }

  bool needs_row_sums() const { return panels_.kind == Panels::bytes && panels_.right_zero_point != 0; }

  void declare_bytes(LaunchBuilder& launch) const {
    launch.param("parameter_row", panels_.parameter_row);
    launch.define("BYTE_DOTS", tuning_.byte_dots);
    launch.define("UNSIGNED_LEFT", panels_.is_left_unsigned);
    launch.define("FLIPS_LEFT",
                  panels_.is_left_unsigned != (function_.form_of(inputs_[0]) == DataType::uint8));
    launch.define("ROW_SUMS", needs_row_sums());
    launch.param("right_zero_point", panels_.right_zero_point);
    launch.param("padding_word",
                 static_cast<std::int32_t>(static_cast<std::uint8_t>(inputs_[0].zero_point) * 0x01010101U));
  }

  void declare_blocks(LaunchBuilder& launch) const {
    declare_blocked_panels(launch, panels_);
    launch.define("PAIRED", false);
    launch.define("WHOLE_WORDS", left_.size(-1) % panels_.codes_per_word() == 0);
    launch.param("tap_blocks", panels_.tap_blocks);
    launch.param("tap_rows", panels_.tap_rows);
  }

  /// For groups of this many rows and columns. A band of them meets every panel before the next band starts.
  std::array<Index, 3> grid_of(LaunchBuilder& launch, Index rows, Index columns) const {
    const Index groups_down = ceil_div(product_.rows, rows);
    const Index group_bytes = std::max<Index>(rows * product_.k_per_tap * Index{sizeof(float)}, 1);
    const Index bands = ceil_div(groups_down, std::max<Index>(tuning_.band_bytes / group_bytes, 1));
    const Index band_groups = ceil_div(groups_down, bands);
    launch.param("band_groups", band_groups);
    launch.divisor("bands", bands);
    return {band_groups, ceil_div(product_.columns, columns), bands * product_.batches};
  }

  Step finish_blocks(LaunchBuilder& launch, const Block& block) const {
    const Index k = product_.taps * product_.k_per_tap;
    launch.define("BLOCK_ROWS", block.rows);
    launch.define("BLOCK_COLUMNS", block.columns);
    launch.define("SLICE", block.slice);
    launch.define("STAGES", block.stages);
    launch.param("k_total", k);
    launch.param("panel_shift", log2_of(product_.panel_width));
    launch.set_group_size(block.group_size);
    const Index vectors = ceil_div(Index{block.rows} * block.columns / 4, block.group_size);
    return launch.finish(grid_of(launch, block.rows, block.columns),
                         loop_budget::of_block(k, vectors, launch.epilogue_iterations()));
  }

  Step in_blocks(const Block& block) const {
    LaunchBuilder launch = start("blocks");
    launch.input("a", left_, batch_axes_);
    launch.input("b", inputs_[1], batch_axes_);
    return finish_blocks(launch, block);
  }

  Step on_matrix_cores(const Block& block) const {
    const Capabilities& device = target_.capabilities;
    const MatrixShape shape = panels_.kind == Panels::bytes ? device.byte_matrices : device.f16_matrices;
    LaunchBuilder launch = start("matrix_cores");
    launch.use_matrix_cores();
    launch.define("LEFT_OCTETS", launch.octet_input("a", left_, batch_axes_));
    launch.define("RIGHT_OCTETS", launch.octet_input("b", inputs_[1], batch_axes_));
    launch.define("MATRIX_ROWS", shape.rows);
    launch.define("MATRIX_COLUMNS", shape.columns);
    launch.define("MATRIX_DEPTH", shape.depth);
    launch.define("DOWN", block.down);
    launch.define("ACROSS", block.across);
    launch.define("TEAMS", block.teams);
    return finish_blocks(launch, block);
  }

  /// A GPU's tile fills the registers with 32-bit sums, so 64-bit sums get fewer rows. On Mali a
  /// convolution gets fewer too, to leave room for the position of each row's window, and so do blocked
  /// weights for their scales.
  int rows_without_spills() const {
    const int rows = tuning_.tile_rows;
    // The sums of the left-hand rows take one more register for each.
    if (tuning_.is_one_core() && needs_row_sums())
      return (tuning_.tile_accumulators + 1) / (panels_.tile_vectors + 1);
    if (target_.capabilities.processor == Processor::cpu) return rows;
    if (size_of(compute_type(inputs_[0].type)) == 8)
      return target_.has_few_registers() ? 1 : std::max(rows / 2, 1);
    // Without dot products, each sum of bytes has a second one in floats.
    if (target_.capabilities.processor == Processor::adreno && conv_ && panels_.kind == Panels::bytes &&
        !tuning_.byte_dots)
      return std::min(rows, std::max(6 / panels_.tile_vectors, 1));
    if (rows != 4 || !target_.has_few_registers()) return rows;
    const bool has_teams =
        product_.batches * ceil_div(product_.rows, 3) * ceil_div(product_.columns, tuning_.lanes) <
        tuning_.items_to_fill_device;
    if (panels_.kind == Panels::blocked) {
      if (conv_) return 1;
      return has_teams && panels_.high_bits > 0 && panels_.offset_row > 0 ? 2 : 3;
    }
    if (!conv_) return rows;
    const bool is_plain = is_float(inputs_[0].type) && !has_teams && !tuning_.f16_math &&
                          !has_depth(conv_->window, inputs_[0].layout.axes(1, 6), output_.layout.axes(1, 6));
    return is_plain ? 3 : 2;
  }

  /// The loops around the innermost: over runs that are summed in another type, or over blocks and their
  /// words.
  Index outer_steps(Index k) const {
    if (panels_.kind == Panels::plain) return tuning_.f16_math ? 2 * ceil_div(k, f16_run) : 0;
    if (panels_.kind == Panels::bytes) return 2 * ceil_div(k, exact_words);
    return 2 * (ceil_div(k, panels_.block_size) + ceil_div(k, panels_.codes_per_word()));
  }

  Step in_tiles() const {
    const View& panels = inputs_[1];
    const Index k = product_.k_per_tap;
    const auto element_bytes = static_cast<Index>(size_of(compute_type(left_.type)));
    // Without an instruction for it, one word of bytes is four steps already.
    const bool may_unroll = panels_.kind != Panels::bytes || tuning_.byte_dots;
    const bool vector_k = tuning_.k_step == 4 && may_unroll && k % 4 == 0 && element_bytes == 4 &&
                          has_vector_rows(left_.layout, target_.capabilities);
    const Index k_step = vector_k ? 4 : 1;
    const Index k_unit = panels_.kind == Panels::blocked ? panels_.codes_per_word() : k_step;
    const int most_rows = tile_rows_for(product_.rows, panels_.tile_vectors,
                                        output_.count() * product_.taps * inputs_[0].size(-1), tuning_);
    const Tiles tiles =
        tiles_for(product_, {std::min(most_rows, rows_without_spills()), panels_.tile_vectors}, k_unit,
                  element_bytes * tuning_.lanes, target_);
    const Index group_columns = Index{tiles.across} * tiles.vectors * tuning_.lanes;

    LaunchBuilder launch = start(conv_ ? "conv" : "gemm");
    launch.set_group_size(tiles.group_size());
    launch.define("TILE_ROWS", tiles.rows);
    launch.define("TILE_VECTORS", tiles.vectors);
    launch.define("K_STEP", k_step);
    launch.define("ACROSS", tiles.across);
    launch.define("TEAMS", tiles.teams);
    // Each of these would save a CPU little, and cost it more variants.
    const bool is_gpu = target_.capabilities.processor != Processor::cpu;
    launch.define("BATCHED", product_.batches > 1 || !is_gpu);
    launch.define("FIXED_PITCH", is_gpu && function_.is_constant(panels) ? panels.layout.stride(-2) : 0);
    // As long as a bias, a residual and a clamp.
    const bool is_short =
        instruction_.epilogue.expression.size() <= 9 && function_.form_of(output_) == DataType::float32;
    launch.define_code("SHORT_EPILOGUE", is_short ? "1" : "0");
    launch.define_code("F16_RUN", fmt::to_string(f16_run));
    launch.define_code("EXACT_WORDS", fmt::to_string(exact_words));
    vector_k ? launch.input("a", left_, batch_axes_) : launch.scalar_input("a", left_, batch_axes_);
    if (target_.capabilities.has_pointers) launch.define("LEFT_TEXELS", launch.is_last_input_texels());
    launch.input("b", panels, batch_axes_);
    if (conv_ && target_.capabilities.has_pointers) launch.scalar_input("zeros", inputs_[2], 0);
    launch.param("k_per_team", round_up(ceil_div(k, tiles.teams), k_unit));
    launch.param("panel_shift", log2_of(product_.panel_width / group_columns));

    const std::array grid = grid_of(launch, Index{tiles.down} * tiles.rows, group_columns);
    const Index ahead_step = fetch_ahead_step(panels, grid[0]);
    launch.param("ahead_step", ahead_step);
    launch.param("ahead_share", ahead_step * panels.size(-2));
    return launch.finish(
        grid, loop_budget::of_tile(product_.taps, k / k_step + outer_steps(k),
                                   Index{tiles.rows} * tiles.vectors, launch.epilogue_iterations()));
  }

  const Instruction& instruction_;
  const Function& function_;
  const std::vector<View>& inputs_;
  View left_;  ///< As the kernel reads it.
  const Panels& panels_;
  const View& output_;
  const Target& target_;
  const Tuning& tuning_;
  const Conv* conv_;
  Index batch_axes_;  ///< They count separate GEMMs.
  Product product_;
};

}  // namespace

void declare_blocked_panels(LaunchBuilder& launch, const Panels& panels) {
  launch.define("CODE_BITS", panels.code_bits);
  launch.define("HIGH_BITS", panels.high_bits);
  launch.define("SCALE_BITS", panels.scale_bits);
  launch.define("ZERO_POINT_BITS", panels.zero_point_bits);
  launch.define("HAS_OFFSETS", panels.offset_row > 0);
  launch.divisor("block_size", panels.block_size);
  launch.param("parameter_row", panels.parameter_row);
  launch.param("zero_point_row", panels.zero_point_row);
  launch.param("offset_row", panels.offset_row);
  launch.param("factor_row", panels.factor_row);
  launch.param("high_row", panels.high_row);
  launch.float_param("zero_point", static_cast<float>(panels.right_zero_point));
}

Step gemm_launch(const Instruction& gemm, const Function& function, const Target& target) {
  return GemmChoice(gemm, function, target).launch();
}

}  // namespace anygpu::detail
