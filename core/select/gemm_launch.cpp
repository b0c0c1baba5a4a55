#include "select/gemm_launch.hpp"

#include <algorithm>

#include "select/launch_builder.hpp"
#include "select/legalize.hpp"
#include "select/loop_budget.hpp"

namespace anygpu::detail {
namespace {

/// The part of a GEMM's result that one work-group computes, through shared memory.
struct Block {
  int group_size;
  int rows;
  int columns;
  bool on_matrix_cores = false;
};

/// With fewer rows or columns than this, most of a block would be wasted.
constexpr Index least_block_side = 32;
constexpr int small_block_columns = 64;
constexpr int large_block_columns = 128;
/// The only shape that matrix_cores.comp handles.
constexpr Block matrix_core_block{.group_size = 128, .rows = 64, .columns = 64, .on_matrix_cores = true};

/// For a legalised MatMul or Conv with `batches` separate GEMMs. Empty if register tiles should do it.
std::optional<Block> block_for(const Instruction& gemm, Index batches, const Target& target) {
  const Tuning& tuning = target.tuning;
  const View& left = gemm.inputs[0];
  const Index rows = gemm.output.layout.axes(0, -1).count() / batches;
  const Index columns = gemm.output.size(-1);
  if (compute_type(left.type) != DataType::float32 || std::min(rows, columns) < least_block_side ||
      left.size(-1) % 4 != 0 || left.count() == 0 || !has_vector_rows(left.layout, target.capabilities)) {
    return std::nullopt;
  }
  if (tuning.matrix_cores && tuning.f16_storage) return matrix_core_block;
  const int size = tuning.block_group_size;
  if (size == 0) return std::nullopt;

  // The large block loads half as much for each multiply-add, but there must be enough of them to fill the
  // device.
  const Block small{size, size / 4, small_block_columns};
  const Block large{size, size / 2, large_block_columns};
  const Index items = batches * ceil_div(rows, large.rows) * ceil_div(columns, large.columns) * size;
  return columns > small.columns && items >= 2 * tuning.items_to_fill_device ? large : small;
}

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
        tuning_(target.tuning) {}

  Step of_matrices() const {
    const Index batch_axes = inputs_[0].rank() - 2;
    const std::optional<Block> block =
        block_for(instruction_, output_.layout.axes(0, batch_axes).count(), target_);
    LaunchBuilder launch = start(block ? kernel_of(*block) : "gemm");
    launch.param("a_row_stride", left_.layout.stride(-2));
    return block ? finish_blocks(launch, *block, batch_axes, 1) : finish_tiles(launch, batch_axes, 1);
  }

  Step of_convolution(const Conv& conv) const {
    const std::optional<Block> block = block_for(instruction_, output_.size(0), target_);
    LaunchBuilder launch = start(block ? kernel_of(*block) : "conv");
    launch.window(conv.window, left_.layout.axes(1, 6), output_.layout.axes(1, 6));
    if (block) return finish_blocks(launch, *block, 1, conv.window.taps());
    if (target_.capabilities.has_pointers) launch.scalar_input("zeros", inputs_[2], 0);
    return finish_tiles(launch, 1, conv.window.taps());
  }

 private:
  LaunchBuilder start(std::string_view kernel) const { return {kernel, instruction_, function_, target_}; }

  static std::string_view kernel_of(const Block& block) {
    return block.on_matrix_cores ? "matrix_cores" : "blocks";
  }

  /// Declares `a` and `b` for both kinds of kernel. The first `batch_axes` axes count separate GEMMs.
  void declare_inputs(LaunchBuilder& launch, Index batch_axes, bool vector_k) const {
    const View& panels = inputs_[1];
    vector_k ? launch.input("a", left_, batch_axes) : launch.scalar_input("a", left_, batch_axes);
    launch.input("b", panels, batch_axes);
    launch.param("b_panel_stride", panels.layout.stride(-3));
    launch.param("b_k_stride", panels.layout.stride(-2));
    launch.param("k_per_tap", left_.size(-1));
    launch.param("batch_rows", output_.layout.axes(batch_axes, -1).count());
    launch.define("PANELS", panels_.kind);
    if (panels_.kind == Panels::plain) return;
    // In the units of `a`.
    launch.param("first_k", panels_.first_k / k_per_unit());
    launch.param("k_per_part", panels_.k_per_part / k_per_unit());
    launch.param("parameter_row", panels_.parameter_row);
    panels_.kind == Panels::bytes ? declare_bytes(launch) : declare_blocks(launch);
  }

  Index k_per_unit() const { return panels_.kind == Panels::bytes ? 4 : 1; }
  bool needs_row_sums() const { return panels_.kind == Panels::bytes && panels_.right_zero_point != 0; }

  void declare_bytes(LaunchBuilder& launch) const {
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
    launch.define("CODE_BITS", panels_.code_bits);
    launch.define("SCALE_BITS", panels_.scale_bits);
    launch.define("ZERO_POINT_BITS", panels_.zero_point_bits);
    launch.define("WHOLE_WORDS", left_.size(-1) % panels_.codes_per_word() == 0);
    launch.param("block_size", panels_.block_size);
    launch.param("tap_blocks", panels_.tap_blocks);
    launch.param("tap_rows", panels_.tap_rows);
    launch.param("zero_point_row", panels_.zero_point_row);
  }

  Step finish_blocks(LaunchBuilder& launch, const Block& block, Index batch_axes, Index taps) const {
    const View& panels = inputs_[1];
    const Index across = ceil_div(output_.size(-1), block.columns);
    const Index down = ceil_div(output_.layout.axes(batch_axes, -1).count(), block.rows);
    launch.define("HAS_WINDOW", instruction_.is<Conv>());
    launch.define("BLOCK_ROWS", block.rows);
    launch.define("BLOCK_COLUMNS", block.columns);
    declare_inputs(launch, batch_axes, true);
    launch.param("k_total", taps * left_.size(-1));
    launch.param("panel_width", panels.size(-1));
    launch.param("blocks_across", across);
    launch.param("blocks_down", down);
    launch.set_group_size(block.group_size);
    return launch.finish(output_.layout.axes(0, batch_axes).count() * down * across * block.group_size,
                         loop_budget::of_block(taps * left_.size(-1), launch.epilogue_iterations()));
  }

  /// A GPU's tile fills the registers with 32-bit sums, so 64-bit sums get half the rows. On Mali a
  /// convolution gets fewer too, to leave room for the position of each row's window, and so do blocked
  /// weights for their scales.
  int rows_without_spills() const {
    const int rows = tuning_.tile_rows;
    // The sums of the left-hand rows take one more register for each.
    if (tuning_.group_size == 1 && needs_row_sums())
      return (tuning_.tile_accumulators + 1) / (panels_.tile_vectors + 1);
    if (target_.capabilities.processor == Processor::cpu) return rows;
    if (size_of(compute_type(inputs_[0].type)) == 8) return std::max(rows / 2, 1);
    const auto* conv = std::get_if<Conv>(&instruction_.primitive);
    const Processor processor = target_.capabilities.processor;
    if (rows != 4 || (processor != Processor::mali && processor != Processor::unknown)) return rows;
    const bool is_blocked = panels_.kind == Panels::blocked;
    if (!conv) return is_blocked ? 3 : rows;
    const bool is_plain = is_float(inputs_[0].type) && !is_blocked &&
                          !has_depth(conv->window, inputs_[0].layout.axes(1, 6), output_.layout.axes(1, 6));
    return is_plain ? 3 : 2;
  }

  /// Panels of words have outer loops: over the runs that floats sum exactly, or over the blocks and their
  /// words.
  Index outer_steps(Index k) const {
    if (panels_.kind == Panels::plain) return 0;
    if (panels_.kind == Panels::bytes) return 2 * ceil_div(k, 128);
    return 2 * (ceil_div(k, panels_.block_size) + ceil_div(k, panels_.codes_per_word()));
  }

  /// For tile.h.
  Step finish_tiles(LaunchBuilder& launch, Index batch_axes, Index taps) const {
    const View& left = left_;
    const View& panels = inputs_[1];
    const Index k_per_tap = left.size(-1);
    const Index batches = output_.layout.axes(0, batch_axes).count();
    const Index rows = output_.layout.axes(batch_axes, -1).count();
    const int vectors = panels_.tile_vectors;
    const int tile_rows =
        std::min(tile_rows_for(rows, vectors, output_.count() * taps * inputs_[0].size(-1), tuning_),
                 rows_without_spills());
    const Index panel_tiles = panels.size(-1) / vectors / tuning_.lanes;
    // Without an instruction for it, one word of bytes is four steps already.
    const bool may_unroll = panels_.kind != Panels::bytes || tuning_.byte_dots;
    const bool vector_k = tuning_.k_step == 4 && may_unroll && k_per_tap % 4 == 0 &&
                          size_of(compute_type(left.type)) == 4 &&
                          has_vector_rows(left.layout, target_.capabilities);

    // A band of row tiles meets every panel before the next band starts.
    const Index row_tiles = ceil_div(rows, tile_rows);
    const Index tile_bytes = std::max<Index>(tile_rows * k_per_tap * Index{sizeof(float)}, 1);
    const Index wanted =
        std::max<Index>({tuning_.band_bytes / tile_bytes, tuning_.group_size / panel_tiles, 1});
    const Index bands = ceil_div(row_tiles, wanted);
    const Index band_tiles = ceil_div(row_tiles, bands);

    launch.define("TILE_ROWS", tile_rows);
    launch.define("TILE_VECTORS", vectors);
    const Index k_step = vector_k ? 4 : 1;
    launch.define("K_STEP", k_step);
    declare_inputs(launch, batch_axes, vector_k);
    launch.param("panel_tiles", panel_tiles);
    launch.param("panels", panels.size(-3));
    launch.param("band_tiles", band_tiles);
    launch.param("bands", bands);
    const Index ahead_step = fetch_ahead_step(panels, band_tiles);
    launch.param("ahead_step", ahead_step);
    launch.param("ahead_share", ahead_step * panels.size(-2));
    return launch.finish(batches * bands * panels.size(-3) * band_tiles * panel_tiles,
                         loop_budget::of_tile(taps, k_per_tap / k_step + outer_steps(k_per_tap),
                                              Index{tile_rows} * vectors, launch.epilogue_iterations()));
  }

  const Instruction& instruction_;
  const Function& function_;
  const std::vector<View>& inputs_;
  View left_;  ///< As the kernel reads it.
  const Panels& panels_;
  const View& output_;
  const Target& target_;
  const Tuning& tuning_;
};

}  // namespace

Step gemm_launch(const Instruction& gemm, const Function& function, const Target& target) {
  const GemmChoice choice(gemm, function, target);
  const auto* conv = std::get_if<Conv>(&gemm.primitive);
  return conv ? choice.of_convolution(*conv) : choice.of_matrices();
}

}  // namespace anygpu::detail
