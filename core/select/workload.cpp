#include "select/workload.hpp"

#include <algorithm>
#include <cmath>

namespace anygpu::detail {
namespace {

struct Arithmetic {
  std::string_view primitive;
  /// A multiply-add is two operations, and any other scalar function one. For Normalize and the Winograd
  /// transforms it is a rough average.
  Index per_result = 0;
};

Index functions_in(const Expression& expression) {
  return std::ranges::count_if(expression, [](const Term& term) { return info_of(term.fn).arity > 0; });
}

/// Holds both before and after `legalize`.
struct ArithmeticOf {
  const std::vector<View>& inputs;

  Arithmetic operator()(Map) const { return {"map"}; }
  Arithmetic operator()(const MatMul& how) const {
    return {"matmul", (how.is_paired ? 4 : 2) * inputs[0].size(-1)};
  }
  Arithmetic operator()(const Conv& conv) const {
    return {"conv", 2 * conv.window.taps() * (inputs[0].size(-1) - conv.zero_channels)};
  }
  Arithmetic operator()(const Depthwise& depthwise) const {
    return {"depthwise", 2 * depthwise.window.taps()};
  }
  Arithmetic operator()(const Pool& pool) const { return {"pool", pool.window.taps()}; }
  Arithmetic operator()(Reduce) const { return {"reduce", inputs[0].size(-1)}; }
  Arithmetic operator()(const Normalize& how) const {
    return {"normalize", how.kind == Normalize::root_mean_square ? 3 : 5};
  }
  /// Each column of the result bears its share of the scores, their scoring and their softmax. Causal
  /// attention skips half of the square in which its queries meet their own keys.
  Arithmetic operator()(const Attention& how) const {
    const Index columns = inputs[2].size(-1);
    const Index per_score = 2 * inputs[0].size(-1) + 5 + functions_in(how.scoring);
    const Index keys = inputs[1].size(-1) - std::min(how.fresh_keys.value_or(0), inputs[1].size(-1)) / 2;
    return {"attention", keys / how.shares * (per_score + 2 * columns) / columns};
  }
  Arithmetic operator()(JoinShares) const { return {"join shares", 2 * inputs[0].size(-2)}; }
  Arithmetic operator()(const Rotate& how) const {
    return {"rotate", (how.epsilon ? 4 : 0) + (how.turned > 0 ? 3 : 0)};
  }
  Arithmetic operator()(PadMatrices) const { return {"pad"}; }
  Arithmetic operator()(const Gather&) const { return {"gather"}; }
  Arithmetic operator()(const Blend& blend) const {
    return {"blend", 2 * blend.rows_read(inputs[1].size(1))};
  }
  Arithmetic operator()(const Scatter&) const { return {"scatter"}; }
  Arithmetic operator()(Iota) const { return {"iota"}; }
  Arithmetic operator()(Scan) const { return {"scan", 1}; }
  Arithmetic operator()(const WinogradInput&) const { return {"winograd input", 4}; }
  Arithmetic operator()(WinogradOutput) const { return {"winograd output", 8}; }
  Arithmetic operator()(Find) const { return {"find"}; }
  Arithmetic operator()(Sort) const { return {"sort", 1}; }
  Arithmetic operator()(Merge) const { return {"merge", 1}; }
  Arithmetic operator()(Suppress) const { return {"suppress", 1}; }
  Arithmetic operator()(Rivals) const { return {"rivals", 1}; }
  Arithmetic operator()(Admit) const { return {"admit"}; }
};

Arithmetic arithmetic_of(const Instruction& instruction) {
  return std::visit(ArithmeticOf{instruction.inputs}, instruction.primitive);
}

/// Without the rest of a cache that it appends to.
View written_by(const Instruction& instruction) {
  const View& output = instruction.output;
  return instruction.is<Rotate>() ? output.with(output.layout.sliced(1, 0, instruction.inputs[0].size(1)))
                                  : output;
}

double flops_of(const Instruction& instruction) {
  return static_cast<double>(written_by(instruction).count()) *
         static_cast<double>(arithmetic_of(instruction).per_result +
                             functions_in(instruction.epilogue.expression));
}

/// Broadcast axes and overlapping windows count once.
Index bytes_of(const View& view, Index bits, Index most_elements = max_elements) {
  Index distinct = 1;
  for (Index axis = 0; axis < view.rank(); ++axis) {
    if (view.layout.stride(axis) != 0 || view.size(axis) == 0) distinct *= view.size(axis);
  }
  const auto [low, high] = view.layout.extent();
  return ceil_div(std::clamp<Index>(high - low, 0, std::min(distinct, most_elements)) * bits, 8);
}

/// A lookup, or a window that strides, may skip most of its first input.
Index most_read_of_first(const Instruction& instruction) {
  const View& output = instruction.output;
  if (instruction.is<Gather>()) return output.count();
  const auto* conv = std::get_if<Conv>(&instruction.primitive);
  if (!conv) return max_elements;
  return output.layout.axes(0, -1).count() * conv->window.taps() * instruction.inputs[0].size(-1);
}

/// `part` says how the inputs are stored, which for packed weights is not as the instruction had them.
Index bytes_of(const Instruction& instruction, const Instruction& part, const Function& function) {
  Index bytes = bytes_of(written_by(instruction), bits_of(function.form_of(instruction.output)));
  const auto* product = std::get_if<MatMul>(&part.primitive);
  for (std::size_t i = 0; const View& view : instruction.reads()) {
    const View& stored = i < std::min(instruction.inputs.size(), part.inputs.size()) ? part.inputs[i] : view;
    const bool is_weights = i == 1 || (i == 2 && product && product->is_paired);
    const Index most = i++ == 0 ? most_read_of_first(instruction) : max_elements;
    if (is_weights && part.panels.kind != Panels::plain) {
      // The columns that only pad the last panel are left out.
      const Index padded = stored.size(-3) * stored.size(-1);
      bytes += bytes_of(stored, 32) / padded * part.output.size(-1);
    } else {
      bytes += bytes_of(view, bits_of(function.form_of(stored)), most);
    }
  }
  return bytes;
}

std::vector<Shape> shapes_of(const Instruction& instruction) {
  std::vector<Shape> shapes;
  shapes.reserve(instruction.inputs.size() + 1);
  for (const View& view : instruction.inputs) shapes.push_back(view.shape());
  shapes.push_back(written_by(instruction).shape());
  return shapes;
}

}  // namespace

std::vector<Workload> workloads_of(const Instruction& whole, std::span<const Instruction> parts,
                                   const Function& function) {
  double own_flops = 0;
  for (const Instruction& part : parts) own_flops += flops_of(part);
  const double scale = own_flops > 0 ? flops_of(whole) / own_flops : 0;

  std::vector<Workload> workloads;
  for (const Instruction& part : parts) {
    const bool is_helper = part.output.storage != whole.output.storage && !part.is<Attention>();
    // Packed panels and merged axes would hide the shapes that the user knows.
    const bool is_all = !is_helper && part.primitive.index() == whole.primitive.index() &&
                        part.output.count() == whole.output.count() &&
                        (!part.is<Reduce>() || part.inputs[0].count() == whole.inputs[0].count());
    const Instruction& shown = is_all ? whole : part;
    Workload& workload =
        workloads.emplace_back(whole.nodes, is_helper, arithmetic_of(part).primitive, shapes_of(shown),
                               std::llround(flops_of(part) * scale), bytes_of(shown, part, function));
    if (is_helper && !workload.nodes.empty()) workload.nodes.resize(1);
    for (const Instruction& companion : part.companions) {
      workload.flops += std::llround(flops_of(companion));
      workload.bytes += bytes_of(companion, companion, function);
      for (const int node : companion.nodes) {
        if (std::ranges::count(workload.nodes, node) == 0) workload.nodes.push_back(node);
      }
    }
  }
  return workloads;
}

}  // namespace anygpu::detail
