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

/// Holds both before and after `legalize`.
struct ArithmeticOf {
  const std::vector<View>& inputs;

  Arithmetic operator()(Map) const { return {"map"}; }
  Arithmetic operator()(MatMul) const { return {"matmul", 2 * inputs[0].size(-1)}; }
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
  /// Each column of the result bears its share of the scores, their scale, their mask and their softmax.
  Arithmetic operator()(const Attention&) const {
    const Index columns = std::max<Index>(inputs[2].size(-1), 1);
    const Index per_score = 2 * inputs[0].size(-1) + 5 + (inputs.size() > 3 ? 2 : 1);
    return {"attention", inputs[1].size(-1) * (per_score + 2 * columns) / columns};
  }
  Arithmetic operator()(PadMatrices) const { return {"pad"}; }
  Arithmetic operator()(const Gather&) const { return {"gather"}; }
  Arithmetic operator()(const Scatter&) const { return {"scatter"}; }
  Arithmetic operator()(Iota) const { return {"iota"}; }
  Arithmetic operator()(Scan) const { return {"scan", 1}; }
  Arithmetic operator()(const WinogradInput&) const { return {"winograd input", 4}; }
  Arithmetic operator()(WinogradOutput) const { return {"winograd output", 8}; }
  Arithmetic operator()(Merge) const { return {"merge", 1}; }
};

Arithmetic arithmetic_of(const Instruction& instruction) {
  return std::visit(ArithmeticOf{instruction.inputs}, instruction.primitive);
}

double flops_of(const Instruction& instruction) {
  const Index epilogue = std::ranges::count_if(instruction.epilogue.expression,
                                               [](const Term& term) { return info_of(term.fn).arity > 0; });
  return static_cast<double>(instruction.output.count()) *
         static_cast<double>(arithmetic_of(instruction).per_result + epilogue);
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
  Index bytes = bytes_of(instruction.output, bits_of(function.form_of(instruction.output)));
  for (std::size_t i = 0; const View& view : instruction.reads()) {
    const View& stored = i < std::min(instruction.inputs.size(), part.inputs.size()) ? part.inputs[i] : view;
    const bool is_in_words = i == 1 && part.panels.kind != Panels::plain;
    bytes += bytes_of(view, is_in_words ? part.panels.code_bits : bits_of(function.form_of(stored)),
                      i++ == 0 ? most_read_of_first(instruction) : max_elements);
  }
  return bytes;
}

std::vector<Shape> shapes_of(const Instruction& instruction) {
  std::vector<Shape> shapes;
  shapes.reserve(instruction.inputs.size() + 1);
  for (const View& view : instruction.inputs) shapes.push_back(view.shape());
  shapes.push_back(instruction.output.shape());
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
    const bool is_helper = part.output.storage != whole.output.storage;
    // Packed panels and merged axes would hide the shapes that the user knows.
    const bool is_all = !is_helper && part.primitive.index() == whole.primitive.index() &&
                        part.output.count() == whole.output.count() &&
                        (!part.is<Reduce>() || part.inputs[0].count() == whole.inputs[0].count());
    const Instruction& shown = is_all ? whole : part;
    Workload& workload =
        workloads.emplace_back(whole.nodes, is_helper, arithmetic_of(part).primitive, shapes_of(shown),
                               std::llround(flops_of(part) * scale), bytes_of(shown, part, function));
    if (is_helper && !workload.nodes.empty()) workload.nodes.resize(1);
  }
  return workloads;
}

}  // namespace anygpu::detail
