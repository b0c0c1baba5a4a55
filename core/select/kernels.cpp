// For each primitive: its kernel, the variant, the parameters and the split of the work.
#include <algorithm>

#include <fmt/format.h>

#include "select/blocks.hpp"
#include "select/launch_builder.hpp"
#include "select/legalize.hpp"

namespace anygpu::detail {
namespace {

constexpr std::array<std::string_view, 3> axis_names = {"z", "y", "x"};

class KernelChoice {
 public:
  KernelChoice(const Instruction& instruction, const Function& function, const Target& target)
      : instruction_(instruction),
        function_(function),
        inputs_(instruction.inputs),
        output_(instruction.output),
        target_(target),
        tuning_(target.tuning) {}

  Step operator()(Map) const {
    LaunchBuilder launch = start("map");
    return finish_patches(launch, output_rows(), 1);
  }

  Step operator()(MatMul) const {
    const Index batch_axes = inputs_[0].rank() - 2;
    const std::optional<Block> block =
        block_for(instruction_, output_.layout.axes(0, batch_axes).count(), target_);
    LaunchBuilder launch = start(block ? kernel_of(*block) : "gemm");
    launch.param("a_row_stride", inputs_[0].layout.stride(-2));
    return block ? finish_blocks(launch, *block, batch_axes) : finish_tiles(launch, batch_axes, 1);
  }

  Step operator()(const Conv& conv) const {
    const std::optional<Block> block = block_for(instruction_, output_.size(0), target_);
    LaunchBuilder launch = start(block ? kernel_of(*block) : "conv");
    describe_window(launch, conv.window, inputs_[0].layout.axes(1, 6), output_.layout.axes(1, 6));
    if (block) return finish_blocks(launch, *block, 1);
    if (target_.capabilities.has_pointers) launch.scalar_input("zeros", inputs_[2], 0);
    return finish_tiles(launch, 1, conv.window.taps());
  }

  Step operator()(const Depthwise& depthwise) const {
    LaunchBuilder launch = start("depthwise");
    const Window& window = depthwise.window;
    // Only short, undilated rows of taps are unrolled: some drivers cannot compile more.
    const bool unrolled = window.dilation[2] == 1 && window.size[2] <= 7 && window.stride[2] <= 2;
    const Index width = unrolled ? tuning_.depthwise_width : 1;
    const Index taps = unrolled ? window.size[2] : 1;
    const Index tiles = ceil_div(output_.size(3), width);
    launch.define("WIDTH", width);
    launch.define("TAPS", taps);
    launch.define("STRIDE", unrolled ? window.stride[2] : 1);
    launch.param("tiles_per_line", tiles);
    launch.input("x", inputs_[0], 0);
    launch.input("weights", inputs_[1]);
    describe_window(launch, window, inputs_[0].layout, output_.layout);
    return finish_patches(launch, output_.layout.axes(0, 3).count() * tiles, width * window.taps(), width);
  }

  Step operator()(const Pool& pool) const {
    LaunchBuilder launch = start("pool");
    define_combine(launch, pool.combine);
    launch.input("x", inputs_[0], 0);
    describe_window(launch, pool.window, inputs_[0].layout, output_.layout);
    return finish_patches(launch, output_rows(), pool.window.taps());
  }

  Step operator()(const Reduce& reduce) const {
    const View& input = inputs_[0];
    const Index length = input.size(-1);
    const bool along = output_.size(-1) == 1;
    LaunchBuilder launch = start(along ? "reduce_rows" : "reduce_columns");
    define_combine(launch, reduce.combine);
    launch.param("count", length);
    if (along) {
      launch.input("x", input);
      return finish_teams(launch, length, 1,
                          reduce.combine == Fn::add && storage_type(input.type) == DataType::float32);
    }
    launch.input("x", input.with(input.layout.moved(-1, -2)), input.rank() - 2);
    launch.param("x_count_stride", input.layout.stride(-1));
    return finish_patches(launch, output_rows(), length);
  }

  Step operator()(const Normalize& normalize) const {
    const bool is_softmax = normalize.kind == Normalize::softmax || normalize.kind == Normalize::log_softmax;
    LaunchBuilder launch = start(is_softmax ? "softmax" : "layer_norm");
    if (is_softmax) {
      launch.define("LOGARITHM", normalize.kind == Normalize::log_softmax);
    } else {
      launch.define("CENTRED", normalize.kind == Normalize::standardize);
      launch.float_param("epsilon", normalize.epsilon);
    }
    launch.input("x", inputs_[0]);
    return finish_teams(launch, output_.size(-1), 3, true);
  }

  Step operator()(const Gather& gather) const {
    LaunchBuilder launch = start("gather");
    const View& table = inputs_[0];
    // An int64 index is read as two words, which every device can do.
    const Index words = inputs_[1].type == DataType::int64 ? 2 : 1;
    const Layout& picks = inputs_[1].layout;
    const Layout pick_words{{picks.size(0), words}, {picks.stride(0) * words, 1}, picks.offset * words};
    launch.define("INDEX_WORDS", words);
    launch.input("x", table, 1);
    launch.scalar_input("indices", {inputs_[1].storage, DataType::int32, pick_words}, 1);
    launch.scalar_output("fault", inputs_[2]);
    launch.param("picks", picks.size(0));
    launch.param("choices", gather.all_choices.value_or(table.size(1)));
    launch.param("first_choice", gather.first_choice);
    launch.param("own_choices", table.size(1));
    launch.param("x_choice_stride", table.layout.stride(1));
    return finish_patches(launch, output_rows(), 1);
  }

  Step operator()(const Scatter& scatter) const {
    LaunchBuilder launch = start("scatter");
    launch.define("REPLACES", !scatter.combine);
    define_combine(launch, scatter.combine.value_or(Fn::add));
    launch.scalar_input("indices", inputs_[0], 2);
    launch.scalar_input("updates", inputs_[1], 2);
    launch.param("count", inputs_[0].size(-1));
    launch.param("choices", output_.size(2));
    return launch.finish(output_.size(0) * output_.size(1), inputs_[0].size(-1) + 8);
  }

  Step operator()(Iota) const {
    LaunchBuilder launch = start("iota");
    return finish_patches(launch, 1, 1);
  }

  Step operator()(Scan scan) const {
    LaunchBuilder launch = start("scan");
    const Index length = output_.size(-2);
    define_combine(launch, scan.combine);
    launch.input("x", inputs_[0]);
    launch.param("count", length);
    return finish_patches(launch, output_rows() / length, length, length);
  }

  Step operator()(Merge merge) const {
    LaunchBuilder launch = start("merge");
    launch.define("KEY", kernel_type(inputs_[0].type));
    launch.scalar_input("keys", inputs_[0], 1);
    launch.scalar_input("order", inputs_[1], 1);
    launch.param("run", merge.run);
    launch.param("descending", merge.descending);
    return finish_patches(launch, output_rows(), 128);
  }

  Step operator()(const WinogradInput& transform) const {
    LaunchBuilder launch = start("winograd_input");
    const Window& window = transform.window;
    launch.define("TILE", window.stride[2]);
    launch.input("x", inputs_[0], 0);
    describe_window(launch, window, inputs_[0].layout, output_.layout);
    return finish_patches(launch, output_rows() / window.taps(), 2 * window.taps());
  }

  Step operator()(WinogradOutput transform) const {
    LaunchBuilder launch = start("winograd_output");
    const View& products = inputs_[0];
    launch.define("TILE", transform.tile);
    launch.input("x", products);
    launch.param("tiles_y", products.size(2));
    launch.param("tiles_x", products.size(3));
    launch.param("out_y", output_.size(3));
    launch.param("out_x", output_.size(4));
    return finish_patches(launch, products.layout.axes(0, 4).count(), 2 * products.size(4),
                          transform.tile * transform.tile);
  }

 private:
  Index output_rows() const { return output_.layout.axes(0, -1).count(); }

  LaunchBuilder start(std::string_view kernel) const { return {kernel, instruction_, function_, target_}; }

  void define_combine(LaunchBuilder& launch, Fn combine) const {
    const std::string function =
        fmt::format("{}_{}", info_of(combine).name, kernel_type(inputs_.back().type));
    launch.define("COMBINE", function);
    launch.define("IDENTITY", fmt::format("identity_{}()", function));
  }

  static bool has_depth(const Window& window, const Layout& input, const Layout& output) {
    return input.size(1) != 1 || output.size(1) != 1 || window.size[0] != 1 || window.pad[0] != 0;
  }

  /// For window.h. Both layouts are [N, D, H, W, C].
  static void describe_window(LaunchBuilder& launch, const Window& window, const Layout& input,
                              const Layout& output) {
    launch.define("HAS_DEPTH", has_depth(window, input, output));
    launch.param("pitch_n", input.stride(0));
    for (Index axis = 0; axis < 3; ++axis) {
      const auto param = [&](std::string_view name, Index value) {
        launch.param(fmt::format("{}_{}", name, axis_names[axis]), value);
      };
      param("in", input.size(1 + axis));
      param("pitch", input.stride(1 + axis));
      param("out", output.size(1 + axis));
      param("window", window.size[axis]);
      param("stride", window.stride[axis]);
      param("dilation", window.dilation[axis]);
      param("pad", window.pad[axis]);
    }
  }

  /// For patch.h. Each vector of a patch stands for `cost` loads and `stores` stores.
  Step finish_patches(LaunchBuilder& launch, Index rows, Index cost, Index stores = 1) const {
    const Index vectors = ceil_div(output_.size(-1), tuning_.lanes);
    const Index budget =
        std::max<Index>(tuning_.patch_elements / tuning_.lanes / std::max<Index>(cost / 8, 1), 1);
    const Index across = ceil_div(vectors, budget);
    const Index width = ceil_div(vectors, across);
    const Index height = budget / width;
    launch.param("patch_columns", width * tuning_.lanes);
    launch.param("patch_rows", height);
    launch.param("patches_across", across);
    launch.param("patched_rows", rows);
    return launch.finish(across * ceil_div(rows, height),
                         height * width * (3 * cost + 8 + stores * launch.tail_iterations()));
  }

  /// For team.h. The kernel walks each row `passes` times.
  Step finish_teams(LaunchBuilder& launch, Index length, Index passes, bool suits_subgroups) const {
    const int team_size = team_size_for(length, target_);
    launch.define("SUBGROUP_SUMS", team_size > 1 && suits_subgroups && tuning_.subgroup_sums);
    const Index steps = ceil_div(length, Index{tuning_.lanes} * team_size);
    return launch.finish_with_teams(output_rows(), team_size,
                                    passes * (steps + 16) + steps * launch.tail_iterations());
  }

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
                                    panels.size(-2) / 2 + 256 + 16 * launch.tail_iterations());
  }

  /// A GPU's tile is sized for 32-bit sums alone. Mali has no room beside it for the corners of a
  /// convolution.
  int rows_without_spills() const {
    const int rows = tuning_.tile_rows;
    if (target_.capabilities.processor == Processor::cpu) return rows;
    if (size_of(storage_type(inputs_[0].type)) == 8) return std::max(rows / 2, 1);
    const auto* conv = std::get_if<Conv>(&instruction_.primitive);
    if (!conv || target_.capabilities.processor != Processor::mali || rows != 4) return rows;
    return has_depth(conv->window, inputs_[0].layout.axes(1, 6), output_.layout.axes(1, 6)) ? 2 : 3;
  }

  /// For tile.h.
  Step finish_tiles(LaunchBuilder& launch, Index batch_axes, Index taps) const {
    const View& left = inputs_[0];
    const View& panels = inputs_[1];
    const Index depth = left.size(-1);
    const Index batches = output_.layout.axes(0, batch_axes).count();
    const Index rows = output_rows() / batches;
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
                             Index{tile_rows} * vectors * launch.tail_iterations());
  }

  const Instruction& instruction_;
  const Function& function_;
  const std::vector<View>& inputs_;
  const View& output_;
  const Target& target_;
  const Tuning& tuning_;
};

}  // namespace

Step launch_for(const Instruction& instruction, const Function& function, const Target& target) {
  return std::visit(KernelChoice(instruction, function, target), instruction.primitive);
}

}  // namespace anygpu::detail
