#include "select/legalize.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "select/attention_launch.hpp"
#include "select/attention_parts.hpp"
#include "select/gemm_operands.hpp"
#include "select/int64_emulation.hpp"
#include "select/matvec_launch.hpp"
#include "select/ordered_parts.hpp"
#include "select/reductions.hpp"
#include "select/repack.hpp"
#include "select/split.hpp"
#include "select/unfuse.hpp"
#include "select/winograd.hpp"

namespace anygpu::detail {
namespace {

/// Applies a change of layout to the output and to the epilogue's operands, which share its shape.
template <class Change>
void change_output_axes(Instruction& instruction, Change change) {
  instruction.output.layout = change(instruction.output.layout);
  for (View& operand : instruction.epilogue.operands) operand.layout = change(operand.layout);
}

Layout with_axis_of_one(Layout layout, Index position) {
  layout.shape.insert(layout.shape.begin() + position, 1);
  layout.strides.insert(layout.strides.begin() + position, 0);
  return layout;
}

/// Longer sums are split, for their accuracy and for drivers that limit loops.
constexpr Index longest_k = 16384;
/// A Scatter with more updates is split into launches, for drivers that limit loops.
constexpr Index most_updates = 16384;
/// A work-item applies so many in about the time that the launches of a sort take.
constexpr Index updates_worth_sorting = 128;

class Legalizer {
 public:
  Legalizer(Function& function, const Target& target)
      : function_(function), target_(target), tuning_(target.tuning) {}

  void add(Instruction instruction) {
    if (instruction.output.count() == 0) return;
    const Capabilities& capabilities = target_.capabilities;
    if (is_merged_product(instruction)) check_merged_product(instruction);
    if (!capabilities.info.has_int64 && add_all(emulate_int64(instruction, function_))) return;
    leave_rounding_to_the_store(instruction);
    if (instruction.is<MatMul>() && !is_merged_product(instruction)) {
      if (tuning_.library_gemm && add_for_library(instruction)) return;
      if (instruction.inputs[0].size(-1) > 2 * longest_k) return add_long_gemm(instruction);
    }
    if (instruction.is<Attention>() && add_all(attention_in_parts(instruction, function_, target_))) return;
    if (instruction.is<Rotate>() && !has_plain_epilogue(instruction) &&
        add_all(unfused(instruction, Layout::row_major(instruction.output.shape()), function_)))
      return;
    if (!capabilities.takes_primitives && add_all(in_parallel_parts(instruction, function_, tuning_))) return;
    // A Scatter updates its output in place, one wide element at a time.
    if (instruction.is<Scatter>() && is_narrow(function_.form_of(instruction.output)) &&
        add_all(unfused(instruction, Layout::row_major(instruction.output.shape()), function_)))
      return;
    if (add_all(with_fewer_bindings(instruction, function_, capabilities))) return;
    // Only an image whose channels lie together can be cut into pieces that span less.
    if (instruction.is<Conv>() || instruction.is<Depthwise>() || instruction.is<Pool>())
      instruction.inputs[0] = repacker_.with_unit_columns(instruction.inputs[0]);
    if (add_all(split_to_fit(instruction, function_, capabilities.max_binding_bytes))) return;
    if (add_all(by_reductions(instruction, function_, tuning_))) return;
    if (add_all(by_winograd(instruction, function_, target_))) return;
    // A copy, since rewriting may change the instruction's own.
    std::visit([&](const auto& primitive) { rewrite(primitive, instruction); },
               Primitive(instruction.primitive));
    if (instruction.output.count() > 0) result_.push_back(std::move(instruction));
  }

  std::vector<Instruction> take() { return std::move(result_); }

 private:
  /// False if there are none.
  bool add_all(const std::vector<Instruction>& instructions) {
    for (const Instruction& instruction : instructions) add(instruction);
    return !instructions.empty();
  }

  void leave_rounding_to_the_store(Instruction& instruction) const {
    const Term& last = instruction.epilogue.expression.back();
    if (last.fn == Fn::to_float16 && function_.form_of(instruction.output) == DataType::float16)
      instruction.epilogue = instruction.epilogue.only(last.args[0]);
  }

  /// Nothing can take it apart again.
  void check_merged_product(const Instruction& product) const {
    if (product.output.size(-2) > most_matvec_rows || product.inputs[0].size(-1) > 2 * longest_k ||
        bindings_of(product, target_.capabilities) > target_.capabilities.max_bindings ||
        std::ranges::any_of(product.epilogue.expression,
                            [](const Term& term) { return size_of(term.type) == 8; }))
      fail<UnsupportedError>("the product is too large to take a norm or paired weights");
  }

  /// A BLAS takes evenly spaced matrices whose rows neither overlap nor run backwards.
  bool add_for_library(Instruction gemm) {
    const auto suits = [](const View& matrix) {
      const Layout batch = matrix.layout.axes(0, -2).coalesced();
      return matrix.layout.has_unit_columns() &&
             (matrix.size(-2) == 1 || matrix.layout.stride(-2) >= matrix.size(-1)) &&
             (batch.rank() == 0 || (batch.rank() == 1 && batch.strides[0] >= 0));
    };
    const auto is_float32 = [&](const View& view) {
      return function_.form_of(view) == DataType::float32 && !function_.blocks_of(view);
    };
    if (!std::ranges::all_of(gemm.inputs, is_float32) || gemm.inputs[0].count() == 0) return false;
    if (!has_plain_epilogue(gemm) || !suits(gemm.output) || !is_float32(gemm.output))
      return add_all(unfused(gemm, Layout::row_major(gemm.output.shape()), function_));
    for (View& input : gemm.inputs) {
      input = repacker_.with_unit_columns(input);
      const Layout dense = Layout::row_major(input.shape());
      if (!suits(input)) input = repacker_.copy_of(input, dense, {{input.layout, dense}});
    }
    gemm.primitive = MatMul{.by_library = true};
    result_.push_back(std::move(gemm));
    return true;
  }

  /// Multiplies each run of K on its own, and adds up the results.
  void add_long_gemm(const Instruction& gemm) {
    const View& left = gemm.inputs[0];
    const View& right = gemm.inputs[1];
    add_sum_of(parts_of(left.size(-1), longest_k, left.type, gemm.output.shape(),
                        [&](const View& output, const auto& runs_of) {
                          add({MatMul{},
                               {runs_of(left, -1), runs_of(right, -2)},
                               Epilogue::of_result(left.type),
                               output});
                        }),
               gemm);
  }

  void add_sum_of(const View& parts, const Instruction& gemm) {
    add({Reduce{Fn::add}, {parts}, gemm.epilogue, gemm.output, gemm.nodes});
  }

  /// [shape..., part]: a result for each run of an axis. `compute` is called for the whole runs and for the
  /// rest, with a function that cuts an operand's axis into those runs along a new first axis.
  template <class Compute>
  View parts_of(Index length, Index run, DataType type, const Shape& shape, Compute compute) {
    const View parts = function_.allocate(type, Layout::row_major(joined({ceil_div(length, run)}, shape)));
    const auto add_pass = [&](Index first, Index count, Index size) {
      compute(parts.with(parts.layout.sliced(0, first, count)), [&](const View& view, Index axis) {
        return view.with(
            view.layout.sliced(axis, first * run, count * size).split(axis, size).moved(axis - 1, 0));
      });
    };
    add_pass(0, length / run, run);
    if (length % run != 0) add_pass(length / run, 1, length % run);
    return parts.with(parts.layout.moved(0, -1));
  }

  /// Makes the columns as long as every operand allows.
  void rewrite(Map, Instruction& map) const {
    const Shape order = map.output.layout.memory_order();
    change_output_axes(map, [&](const Layout& layout) { return layout.permuted(order); });
    Index first = 0;
    const auto is_one_run = [&](const View& view) {
      return view.layout.axes(first, view.rank()).coalesced().rank() <= 1;
    };
    while (!is_one_run(map.output) || !std::ranges::all_of(map.epilogue.operands, is_one_run)) ++first;
    change_output_axes(map, [&](const Layout& layout) {
      const Layout run = layout.axes(first, layout.rank()).coalesced();
      Layout merged = layout.axes(0, first);
      merged.shape.push_back(run.count());
      merged.strides.push_back(run.rank() == 0 ? 0 : run.strides[0]);
      return merged;
    });
    // Lanes would mostly idle across a few columns, such as an image's three channels, so they run along the
    // rows if those fill several vectors.
    constexpr Index few_columns = 3;
    constexpr Index least_vectors = 4;
    const Index columns = map.output.size(-1);
    if (map.output.rank() > 1 && columns <= few_columns &&
        map.output.size(-2) >= least_vectors * tuning_.lanes) {
      change_output_axes(map, [](const Layout& layout) { return layout.moved(-2, -1); });
    }
  }

  void rewrite(MatMul, Instruction& gemm) { pack_gemm(gemm, function_, repacker_, target_); }
  void rewrite(const Conv&, Instruction& conv) { pack_gemm(conv, function_, repacker_, target_); }

  void rewrite(const Attention&, Instruction& attention) { pack_attention(attention, repacker_, target_); }

  void rewrite(const Depthwise& depthwise, Instruction& instruction) {
    View& image = instruction.inputs[0];
    const View& weights = instruction.inputs[1];
    // The host multiplies bytes by 16-bit weights, or else wide by wide.
    std::optional<DataType> form;
    if (target_.capabilities.takes_primitives) {
      const bool takes_bytes = has_int16_inputs(instruction) && is_byte(function_.form_of(image));
      if (!takes_bytes) image = repacker_.widened(image);
      form = takes_bytes ? DataType::int16 : compute_type(weights.type);
    }
    const Index channels = weights.size(-1);
    const Index pitch = round_up(channels, tuning_.lanes);
    const Layout padded = Layout::row_major(joined(slice_of(weights.shape(), 0, 3), {pitch}));
    const View copy =
        repacker_.copy_of(weights, padded, {{weights.layout, padded.sliced(-1, 0, channels)}}, form);
    instruction.inputs[1] = copy.with({{depthwise.window.taps(), channels}, {pitch, 1}});
  }

  void rewrite(const WinogradInput&, Instruction& transform) {
    if (target_.capabilities.takes_primitives) transform.inputs[0] = repacker_.widened(transform.inputs[0]);
  }

  void rewrite(const Blend&, Instruction& blend) {
    const bool is_host = target_.capabilities.takes_primitives;
    for (View& input : blend.inputs) input = is_host ? repacker_.widened(input) : input;
    View& table = blend.inputs[0];
    if (table.size(2) > 1) {
      if (blend.output.count() > table.count() / 4) table = repacker_.with_unit_columns(table);
    } else if (!is_host) {
      table.layout = table.layout.permuted({2, 1, 0});
      change_output_axes(blend, [](const Layout& layout) { return layout.permuted({2, 1, 0}); });
    }
  }

  /// Lanes run along the columns, so series of one column go side by side.
  void rewrite(Scan, Instruction& scan) const {
    if (target_.capabilities.takes_primitives || scan.output.size(-1) > 1 || scan.output.rank() < 3) return;
    const auto swapped = [](const Layout& layout) { return layout.moved(-1, -3).moved(-2, -1); };
    scan.inputs[0].layout = swapped(scan.inputs[0].layout);
    change_output_axes(scan, swapped);
  }

  void rewrite(Sort, Instruction& sort) { sort.inputs[0] = repacker_.widened(sort.inputs[0]); }
  void rewrite(Suppress, Instruction& suppress) {
    suppress.inputs[0] = repacker_.widened(suppress.inputs[0]);
  }

  static void rewrite(JoinShares, Instruction&) {}
  static void rewrite(const Rotate&, Instruction&) {}
  static void rewrite(const Pool&, Instruction&) {}
  static void rewrite(const Normalize&, Instruction&) {}
  static void rewrite(WinogradOutput, Instruction&) {}
  static void rewrite(PadMatrices, Instruction&) {}
  static void rewrite(Iota, Instruction&) {}
  static void rewrite(Find, Instruction&) {}
  static void rewrite(Merge, Instruction&) {}
  static void rewrite(Rivals, Instruction&) {}
  static void rewrite(Admit, Instruction&) {}

  void rewrite(Scatter how, Instruction& scatter) {
    add(copy_instruction(scatter.inputs[0], scatter.output));
    scatter.output.layout = with_axis_of_one(scatter.output.layout.moved(1, -1), 3);
    scatter.inputs = {repacker_.widened(scatter.inputs[1]).transposed(),
                      repacker_.widened(scatter.inputs[2]).transposed()};
    const Index count = scatter.inputs[0].size(2);
    if (count == 0) scatter.output.layout.shape[0] = 0;
    if (count == 0 || target_.capabilities.takes_primitives) return;
    how.has_no_repeats &= !tuning_.is_one_core();
    scatter.primitive = how;
    if (how.has_no_repeats) return;
    const bool sorts = count > updates_worth_sorting &&
                       scatter.output.size(0) * scatter.output.size(1) < tuning_.items_to_fill_device;
    if (sorts) scatter.inputs.push_back(order_of(scatter.inputs[0]));
    // A sorted Scatter walks only the updates that meet, and one that replaces does not even that.
    if (sorts && (!how.combine || 2 * count < target_.capabilities.max_loop_iterations)) return;
    const std::vector<View> whole = scatter.inputs;
    for (Index first = 0;; first += most_updates) {
      for (std::size_t i = sorts ? 2 : 0; i < whole.size(); ++i)
        scatter.inputs[i].layout = whole[i].layout.sliced(2, first, std::min(count - first, most_updates));
      if (count - first <= most_updates) return;
      result_.push_back(scatter);
    }
  }

  /// What sorts each row of [outer, inner, count].
  View order_of(View indices) {
    const Shape shape = indices.shape();
    indices.layout = indices.layout.without_repeats(2);
    const Layout dense = Layout::row_major(indices.shape());
    const Shape rows{indices.size(0) * indices.size(1), indices.size(2)};
    if (!indices.layout.reshaped(rows))
      indices = repacker_.copy_of(indices, dense, {{indices.layout, dense}});
    const View order = function_.allocate(DataType::int32, Layout::row_major(rows));
    add({Sort{},
         {indices.with(indices.layout.reshaped(rows).value_or(order.layout))},
         Epilogue::of_result(DataType::int32),
         order});
    return order.with(dense.broadcast_to(shape));
  }

  void rewrite(const Gather&, Instruction& gather) {
    constexpr Index words = sizeof(IndexFault) / sizeof(std::int32_t);
    gather.inputs.push_back(function_.allocate(DataType::int32, Layout::row_major({words})));
  }

  void rewrite(Reduce, Instruction& reduce) {
    View& input = reduce.inputs[0];
    while (input.size(-1) > 2 * longest_run(input, tuning_))
      input = partly_reduced(reduce, longest_run(input, tuning_));
    if (!runs_along(input)) return;
    input.layout = with_axis_of_one(input.layout, input.rank() - 1);
    change_output_axes(reduce, [](const Layout& layout) { return with_axis_of_one(layout, layout.rank()); });
  }

  /// Reduces each run of the length on its own, which spreads the work and keeps rounding errors small.
  View partly_reduced(const Instruction& reduce, Index run) {
    const View& input = reduce.inputs[0];
    return parts_of(input.size(-1), run, input.type, reduce.output.shape(),
                    [&](const View& output, const auto& runs_of) {
                      add({reduce.primitive, {runs_of(input, -1)}, Epilogue::of_result(input.type), output});
                    });
  }

  Function& function_;
  const Target& target_;
  const Tuning& tuning_;
  Repacker repacker_{function_, [this](Instruction copy) { add(std::move(copy)); }};
  std::vector<Instruction> result_;
};

}  // namespace

std::vector<Instruction> legalize(Instruction instruction, Function& function, const Target& target) {
  Legalizer legalizer(function, target);
  legalizer.add(std::move(instruction));
  return legalizer.take();
}

bool has_aligned_rows(const Layout& layout, Index alignment) {
  const auto aligned = [&](Index elements) { return elements % alignment == 0; };
  return layout.has_unit_columns() && aligned(layout.offset) &&
         std::ranges::all_of(layout.axes(0, -1).coalesced().strides, aligned);
}

}  // namespace anygpu::detail
