// For each primitive: its kernel, the variant, the parameters and the split of the work.
#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "select/attention_launch.hpp"
#include "select/gemm_launch.hpp"
#include "select/launch_builder.hpp"
#include "select/loop_budget.hpp"
#include "select/matvec_launch.hpp"
#include "select/pad_launch.hpp"
#include "select/reductions.hpp"
#include "select/rotate_launch.hpp"

namespace anygpu::detail {
namespace {

/// A depthwise kernel unrolls only lines of taps up to this size and stride: some drivers cannot compile
/// more.
constexpr Index most_unrolled_taps = 7;
constexpr Index most_unrolled_stride = 2;
/// It unrolls whole windows up to this size.
constexpr Index most_fixed_taps = 25;

/// An area is sized for vectors that take about this many loads, and shrinks in proportion for costlier ones.
constexpr Index loads_of_cheap_vector = 8;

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
    return finish_areas(launch, output_rows(), 1);
  }

  Step operator()(const MatMul&) const {
    return (suits_matvec(instruction_, function_, target_) ? matvec_launch : gemm_launch)(instruction_,
                                                                                          function_, target_);
  }

  Step operator()(const Conv&) const { return gemm_launch(instruction_, function_, target_); }
  Step operator()(const Attention&) const { return attention_launch(instruction_, function_, target_); }

  Step operator()(JoinShares join) const {
    LaunchBuilder launch = start("join_shares");
    const View& partial = inputs_[0];
    launch.input("x", partial, partial.rank() - 2);
    launch.param("shares", partial.size(-2));
    launch.param("share_width", partial.size(-1));
    declare_undefined_rows(launch, join.undefined);
    return finish_areas(launch, output_rows(), 2 * partial.size(-2));
  }

  Step operator()(const Rotate&) const { return rotate_launch(instruction_, function_, target_); }
  Step operator()(PadMatrices) const { return pad_launch(instruction_, function_, target_); }

  Step operator()(const Depthwise& depthwise) const {
    LaunchBuilder launch = start("depthwise");
    const Window& window = depthwise.window;
    const bool unrolled = window.dilation[2] == 1 && window.size[2] <= most_unrolled_taps &&
                          window.stride[2] <= most_unrolled_stride;
    const Index width = unrolled ? depthwise_width() : 1;
    const Index taps = unrolled ? window.size[2] : 1;
    const Index stride = unrolled ? window.stride[2] : 1;
    const Index line = output_.size(3);
    const Index tiles = ceil_div(line, width);
    const bool is_fixed = unrolled && line >= width && window.taps() <= most_fixed_taps;
    const Index overhang = (line - 1) * stride + taps - window.pad[2] - inputs_[0].size(3);
    const Index input_width = (width - 1) * stride + taps;
    launch.define("WIDTH", width);
    launch.define("TAPS", taps);
    launch.define("STRIDE", stride);
    launch.define("LINES", is_fixed ? window.size[1] : 0);
    const Index edge =
        is_fixed ? std::clamp<Index>(std::max(window.pad[2], overhang), 0, input_width) : input_width;
    launch.define("EDGE", edge);
    launch.param("last_tile_start", edge < input_width ? line - width : line);
    launch.divisor("tiles_per_line", tiles);
    launch.param("tap_pitch", inputs_[1].layout.stride(0));
    launch.param("zero_point", inputs_[0].zero_point);
    launch.input("pixels", inputs_[0], 0);
    launch.input("weights", inputs_[1], 0);
    launch.window(window, inputs_[0].layout, output_.layout);
    return finish_areas(launch, output_.layout.axes(0, 3).count() * tiles, width * window.taps(), width);
  }

  Step operator()(const Pool& pool) const {
    LaunchBuilder launch = start("pool");
    define_combine(launch, pool.combine);
    launch.input("x", inputs_[0], 0);
    launch.window(pool.window, inputs_[0].layout, output_.layout);
    return finish_areas(launch, output_rows(), pool.window.taps());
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
      return finish_rows(launch, length, 1,
                         reduce.combine == Fn::add && compute_type(input.type) == DataType::float32);
    }
    launch.input("x", input.transposed(), input.rank() - 2);
    launch.param("x_count_stride", input.layout.stride(-1));
    const int teams = teams_for(output_.count(), length, tuning_);
    launch.define("TEAMS", teams);
    if (teams == 1) return finish_areas(launch, output_rows(), length);
    launch.set_group_size(tuning_.largest_group);
    return launch.finish(declare_areas(launch, output_rows(), 1, 1) * teams,
                         loop_budget::of_area(1, length, 1, launch.epilogue_iterations()));
  }

  Step operator()(const Normalize& normalize) const {
    const bool is_softmax = normalize.is_any_softmax();
    LaunchBuilder launch = start(is_softmax ? "softmax" : "layer_norm");
    if (is_softmax) {
      launch.define("LOGARITHM", normalize.kind == Normalize::log_softmax);
      launch.float_param("least_peak", normalize.least_peak());
    } else {
      launch.define("CENTERED", normalize.kind == Normalize::standardize);
      launch.float_param("epsilon", normalize.epsilon);
    }
    launch.input("x", inputs_[0]);
    constexpr Index passes = 3;  // Two gather statistics, and the third stores.
    return finish_rows(launch, output_.size(-1), passes, true);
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
    launch.param("node", instruction_.first_node());
    launch.divisor("picks", picks.size(0));
    launch.param("choices", gather.all_choices.value_or(table.size(1)));
    launch.param("first_choice", gather.first_choice);
    launch.param("own_choices", table.size(1));
    launch.param("x_choice_stride", table.layout.stride(1));
    return finish_areas(launch, output_rows(), 1);
  }

  Step operator()(const Blend& blend) const {
    LaunchBuilder launch = start("blend");
    const Index taps = inputs_[1].size(1);
    launch.define("GRID", blend.taps_across > 0);
    define_combine(launch, blend.combine);
    launch.input("x", inputs_[0], 1);
    launch.scalar_input("indices", inputs_[1], 1);
    launch.scalar_input("weights", inputs_[2], 1);
    launch.divisor("picks", inputs_[1].size(0));
    launch.param("down", taps - blend.taps_across);
    launch.param("across", blend.taps_across);
    launch.param("x_choice_stride", inputs_[0].layout.stride(1));
    return finish_areas(launch, output_rows(), blend.rows_read(taps));
  }

  Step operator()(const Scatter& scatter) const {
    LaunchBuilder launch = start("scatter");
    const bool is_sorted = inputs_.size() > 2;
    const bool is_shared = is_sorted || scatter.has_no_repeats;
    const Index count = inputs_.back().size(-1);
    launch.define("REPLACES", !scatter.combine);
    launch.define("SHARED", is_shared);
    launch.define("SORTED", is_sorted);
    define_combine(launch, scatter.combine.value_or(Fn::add));
    launch.scalar_input("indices", inputs_[0], 2);
    launch.scalar_input("updates", inputs_[1], 2);
    if (is_sorted) launch.scalar_input("order", inputs_[2], 2);
    launch.divisor("inner", output_.size(1));
    launch.divisor("count", count);
    launch.param("choices", output_.size(2));
    const bool walks = is_sorted ? scatter.combine.has_value() : !is_shared;
    return launch.finish(output_.size(0) * output_.size(1) * (is_shared ? count : 1),
                         loop_budget::of_scatter(walks ? count : 1));
  }

  Step operator()(Iota) const {
    LaunchBuilder launch = start("iota");
    return finish_areas(launch, 1, 1);
  }

  Step operator()(Scan scan) const {
    LaunchBuilder launch = start("scan");
    const Index length = output_.size(-2);
    define_combine(launch, scan.combine);
    launch.input("x", inputs_[0]);
    launch.param("count", length);
    return finish_areas(launch, output_rows() / length, length, length);
  }

  Step operator()(Merge merge) const {
    LaunchBuilder launch = start("merge");
    launch.define("KEY", kernel_type(inputs_[0].type));
    launch.scalar_input("keys", inputs_[0], 1);
    launch.scalar_input("order", inputs_[1], 1);
    launch.param("count", inputs_[1].size(1));
    launch.param("run", merge.run);
    launch.divisor("kept", merge.kept);
    launch.note_dividend(output_.size(1));
    launch.param("descending", merge.descending);
    constexpr Index loads = Index{4} * 32;  // Each of four lanes bisects a run in at most 32 steps.
    return finish_areas(launch, output_rows(), loads);
  }

  Step operator()(const Rivals& rivals) const {
    LaunchBuilder launch = start("rivals");
    const Index most = inputs_[2].size(1) - 1;
    launch.define("BATCH_WORDS", Rivals::batch_words);
    launch.input("boxes", inputs_[0]);
    launch.scalar_input("limits", inputs_[1], 1);
    launch.scalar_input("kept", inputs_[2], 1);
    launch.param("candidates", inputs_[0].size(1));
    launch.param("first", rivals.first);
    launch.param("most", most);
    launch.float_param("threshold", rivals.threshold);
    launch.divisor("batch", output_.size(1));
    launch.divisor("words", output_.size(2));
    return launch.finish(output_.count(),
                         loop_budget::of_rivals(std::min(most, rivals.first), output_.size(2)));
  }

  Step operator()(Admit admit) const {
    LaunchBuilder launch = start("admit");
    launch.define("BATCH_WORDS", Rivals::batch_words);
    launch.scalar_input("rivals", inputs_[0], 2);
    launch.scalar_input("limits", inputs_[1], 1);
    launch.param("first", admit.first);
    launch.param("batch", inputs_[0].size(1));
    launch.param("words", inputs_[0].size(2));
    return launch.finish({output_.size(0), 1, 1}, loop_budget::of_admit(inputs_[0].size(2)));
  }

  template <class Whole>
    requires std::is_same_v<Whole, Find> || std::is_same_v<Whole, Sort> || std::is_same_v<Whole, Suppress>
  Step operator()(Whole) const {
    throw std::logic_error("legalize leaves this primitive whole only for the host");
  }

  Step operator()(const WinogradInput& transform) const {
    LaunchBuilder launch = start("winograd_input");
    const Window& window = transform.window;
    launch.define("TILE", window.stride[2]);
    launch.input("x", inputs_[0], 0);
    launch.window(window, inputs_[0].layout, output_.layout);
    // Both transforms pass over a tile twice, once along each axis.
    return finish_areas(launch, output_rows() / window.taps(), 2 * window.taps());
  }

  Step operator()(WinogradOutput transform) const {
    LaunchBuilder launch = start("winograd_output");
    const View& transformed = inputs_[0];
    launch.define("TILE", transform.tile);
    launch.input("x", transformed);
    launch.divisor("tiles_y", transformed.size(2));
    launch.divisor("tiles_x", transformed.size(3));
    launch.param("out_y", output_.size(3));
    launch.param("out_x", output_.size(4));
    return finish_areas(launch, transformed.layout.axes(0, 4).count(), 2 * transformed.size(4),
                        transform.tile * transform.tile);
  }

 private:
  Index output_rows() const { return output_.layout.axes(0, -1).count(); }

  /// Wider tiles load less, but on a GPU they must fit the lines and be enough to fill it.
  Index depthwise_width() const {
    const Index line = output_.size(3);
    const auto suits = [&](Index width) {
      return 4 * round_up(line, width) <= 5 * line &&
             2 * output_.count() / tuning_.lanes / width >= tuning_.items_to_fill_device;
    };
    Index width = tuning_.depthwise_width;
    // Wider tiles of 32-bit sums spill.
    if (target_.has_few_registers() && !tuning_.f16_math)
      width = std::min<Index>(width, is_float(inputs_[0].type) ? 6 : 4);
    while (width > 1 && tuning_.items_to_fill_device > 0 && !suits(width)) width = ceil_div(width, 2);
    return width;
  }

  LaunchBuilder start(std::string_view kernel) const { return {kernel, instruction_, function_, target_}; }

  void define_combine(LaunchBuilder& launch, Fn combine) const {
    const std::string function =
        fmt::format("{}_{}", info_of(combine).name, kernel_type(instruction_.epilogue.expression[0].type));
    launch.define("COMBINE", function);
    launch.define_code("IDENTITY", fmt::format("identity_{}()", function));
  }

  /// For area.h. Each vector of an area takes `loads` loads and `stores` stores.
  Step finish_areas(LaunchBuilder& launch, Index rows, Index loads, Index stores = 1) const {
    const Index vectors = ceil_div(output_.size(-1), tuning_.lanes);
    const Index relative_cost = std::max<Index>(loads / loads_of_cheap_vector, 1);
    const Index most_vectors = std::max<Index>(tuning_.elements_per_item / tuning_.lanes / relative_cost, 1);
    const Index across = ceil_div(vectors, most_vectors);
    const Index width = ceil_div(vectors, across);
    const Index height = most_vectors / width;
    return launch.finish(declare_areas(launch, rows, height, width),
                         loop_budget::of_area(height * width, loads, stores, launch.epilogue_iterations()));
  }

  /// Returns how many there are. `width` counts vectors.
  Index declare_areas(LaunchBuilder& launch, Index rows, Index height, Index width) const {
    const Index across = ceil_div(output_.size(-1), width * tuning_.lanes);
    launch.define("ONE_VECTOR", height * width == 1 && target_.capabilities.processor != Processor::cpu);
    launch.param("area_columns", width * tuning_.lanes);
    launch.param("area_rows", height);
    launch.divisor("areas_across", across);
    launch.param("total_rows", rows);
    return across * ceil_div(rows, height);
  }

  /// For row_reduction.h. The kernel walks each row `passes` times.
  Step finish_rows(LaunchBuilder& launch, Index length, Index passes, bool suits_subgroups) const {
    const int items_per_row = items_per_row_for(output_rows(), length, target_);
    launch.define("SUBGROUP_SUMS", items_per_row > 1 && suits_subgroups && tuning_.subgroup_sums);
    launch.define("ITEMS_PER_ROW", items_per_row);
    if (items_per_row > 1) launch.set_group_size(items_per_row);
    const Index vectors = ceil_div(length, Index{tuning_.lanes} * items_per_row);
    return launch.finish(output_rows() * items_per_row,
                         loop_budget::of_row(vectors, passes, launch.epilogue_iterations()));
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
