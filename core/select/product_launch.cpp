#include "select/product_launch.hpp"

#include <algorithm>

#include "select/launch_builder.hpp"
#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

/// The part of a product's result that one work-group computes, through shared memory.
struct Block {
  int group_size;
  int rows;
  int columns;
  bool on_matrix_cores = false;
};

/// For a legal MatMul or Conv with `batches` separate products. Empty if register tiles should do it.
std::optional<Block> block_for(const Instruction& product, Index batches, const Target& target) {
  const Tuning& tuning = target.tuning;
  const View& left = product.inputs[0];
  const Index rows = product.output.layout.axes(0, -1).count() / batches;
  const Index columns = product.output.size(-1);
  if (storage_type(left.type) != DataType::float32 || rows < 32 || columns < 32 || left.size(-1) % 4 != 0 ||
      left.count() == 0 || !has_vector_rows(left.layout, target.capabilities)) {
    return std::nullopt;
  }
  if (tuning.matrix_cores && tuning.f16_storage) return Block{128, 64, 64, true};
  const int size = tuning.block_group_size;
  if (size == 0) return std::nullopt;

  // The large block loads half as much for each product, but there must be enough of them to fill the device.
  const Block large{size, size / 2, 128};
  const Index items = batches * ceil_div(rows, large.rows) * ceil_div(columns, large.columns) * size;
  return columns > 64 && items >= 2 * tuning.busy_items ? large : Block{size, size / 4, 64};
}

class ProductChoice {
 public:
  ProductChoice(const Instruction& product, const Function& function, const Target& target)
      : instruction_(product),
        function_(function),
        inputs_(product.inputs),
        output_(product.output),
        target_(target),
        tuning_(target.tuning) {}

  Step of_matrices() const {
    const Index batch_axes = inputs_[0].rank() - 2;
    const std::optional<Block> block =
        block_for(instruction_, output_.layout.axes(0, batch_axes).count(), target_);
    LaunchBuilder launch = start(block ? kernel_of(*block) : "gemm");
    launch.param("a_row_stride", inputs_[0].layout.stride(-2));
    return block ? finish_blocks(launch, *block, batch_axes) : finish_tiles(launch, batch_axes, 1);
  }

  Step of_convolution(const Conv& conv) const {
    const std::optional<Block> block = block_for(instruction_, output_.size(0), target_);
    LaunchBuilder launch = start(block ? kernel_of(*block) : "conv");
    launch.window(conv.window, inputs_[0].layout.axes(1, 6), output_.layout.axes(1, 6));
    if (block) return finish_blocks(launch, *block, 1);
    if (target_.capabilities.has_pointers) launch.scalar_input("zeros", inputs_[2], 0);
    return finish_tiles(launch, 1, conv.window.taps());
  }

 private:
  LaunchBuilder start(std::string_view kernel) const { return {kernel, instruction_, function_, target_}; }

  static std::string_view kernel_of(const Block& block) {
    return block.on_matrix_cores ? "matrix_cores" : "blocks";
  }

  /// What both kinds of product kernel know of their factors. The first `batch_axes` axes count separate
  /// products.
  void describe_factors(LaunchBuilder& launch, Index batch_axes, bool vector_depth) const {
    const View& panels = inputs_[1];
    vector_depth ? launch.input("a", inputs_[0], batch_axes)
                 : launch.scalar_input("a", inputs_[0], batch_axes);
    launch.input("b", panels, batch_axes);
    launch.param("b_panel_stride", panels.layout.stride(-3));
    launch.param("b_depth_stride", panels.layout.stride(-2));
    launch.param("depth", inputs_[0].size(-1));
    launch.param("batch_rows", output_.layout.axes(batch_axes, -1).count());
  }

  Step finish_blocks(LaunchBuilder& launch, const Block& block, Index batch_axes) const {
    const View& panels = inputs_[1];
    const Index across = ceil_div(output_.size(-1), block.columns);
    const Index down = ceil_div(output_.layout.axes(batch_axes, -1).count(), block.rows);
    launch.define("HAS_WINDOW", instruction_.is<Conv>());
    launch.define("BLOCK_ROWS", block.rows);
    launch.define("BLOCK_COLUMNS", block.columns);
    describe_factors(launch, batch_axes, true);
    launch.param("all_depth", panels.size(-2));
    launch.param("panel_width", panels.size(-1));
    launch.param("blocks_across", across);
    launch.param("blocks_down", down);
    return launch.finish_with_teams(output_.layout.axes(0, batch_axes).count() * down * across,
                                    block.group_size,
                                    panels.size(-2) / 2 + 256 + 16 * launch.epilogue_iterations());
  }

  /// A GPU's tile is sized for 32-bit sums alone. Mali has no room beside it for the corners of a
  /// convolution.
  int rows_without_spills() const {
    const int rows = tuning_.tile_rows;
    if (target_.capabilities.processor == Processor::cpu) return rows;
    if (size_of(storage_type(inputs_[0].type)) == 8) return std::max(rows / 2, 1);
    const auto* conv = std::get_if<Conv>(&instruction_.primitive);
    if (!conv || target_.capabilities.processor != Processor::mali || rows != 4) return rows;
    const bool is_plain = is_float(inputs_[0].type) &&
                          !has_depth(conv->window, inputs_[0].layout.axes(1, 6), output_.layout.axes(1, 6));
    return is_plain ? 3 : 2;
  }

  /// For tile.h.
  Step finish_tiles(LaunchBuilder& launch, Index batch_axes, Index taps) const {
    const View& left = inputs_[0];
    const View& panels = inputs_[1];
    const Index depth = left.size(-1);
    const Index batches = output_.layout.axes(0, batch_axes).count();
    const Index rows = output_.layout.axes(batch_axes, -1).count();
    const int vectors = tile_vectors_for(instruction_, panels.size(-2), tuning_);
    const int tile_rows = std::min(tile_rows_for(rows, vectors, output_.count() * panels.size(-2), tuning_),
                                   rows_without_spills());
    const Index panel_tiles = panels.size(-1) / vectors / tuning_.lanes;
    const bool vector_depth = tuning_.depth_step == 4 && depth % 4 == 0 &&
                              size_of(storage_type(left.type)) == 4 &&
                              has_vector_rows(left.layout, target_.capabilities);

    // A band of row tiles meets every panel before the next band starts.
    const Index row_tiles = ceil_div(rows, tile_rows);
    const Index tile_bytes = std::max<Index>(tile_rows * depth * 4, 1);
    const Index wanted =
        std::max<Index>({tuning_.band_bytes / tile_bytes, tuning_.group_size / panel_tiles, 1});
    const Index bands = ceil_div(row_tiles, wanted);
    const Index band_tiles = ceil_div(row_tiles, bands);

    launch.define("TILE_ROWS", tile_rows);
    launch.define("TILE_VECTORS", vectors);
    launch.define("DEPTH_STEP", vector_depth ? 4 : 1);
    const bool byte_dots = function_.storages[panels.storage].type == DataType::int8;
    launch.define("BYTE_DOTS", byte_dots);
    if (byte_dots) launch.param("byte_shift", function_.storages[left.storage].byte_shift.value_or(0));
    describe_factors(launch, batch_axes, vector_depth);
    launch.param("panel_tiles", panel_tiles);
    launch.param("panels", panels.size(-3));
    launch.param("band_tiles", band_tiles);
    launch.param("bands", bands);
    const Index ahead_step = fetch_ahead_step(panels, band_tiles);
    launch.param("ahead_step", ahead_step);
    launch.param("ahead_share", ahead_step * panels.size(-2));
    return launch.finish(batches * bands * panels.size(-3) * band_tiles * panel_tiles,
                         taps * (depth / (vector_depth ? 4 : 1) + 4) + 256 +
                             Index{tile_rows} * vectors * launch.epilogue_iterations());
  }

  const Instruction& instruction_;
  const Function& function_;
  const std::vector<View>& inputs_;
  const View& output_;
  const Target& target_;
  const Tuning& tuning_;
};

}  // namespace

Step product_launch(const Instruction& product, const Function& function, const Target& target) {
  const ProductChoice choice(product, function, target);
  const auto* conv = std::get_if<Conv>(&product.primitive);
  return conv ? choice.of_convolution(*conv) : choice.of_matrices();
}

}  // namespace anygpu::detail
