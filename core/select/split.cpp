#include "select/split.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "device/command.hpp"
#include "select/attention_parts.hpp"
#include "select/word_panels.hpp"

namespace anygpu::detail {
namespace {

constexpr Index absent = -1;
/// No tuning has a panel of more columns. It is also a whole number of vectors of any width.
constexpr Index widest_panel = 64;

/// For each input, the axis that runs along `axis` of the output. Empty if the work cannot be cut there.
std::optional<Shape> input_axes(const Instruction& instruction, Index axis) {
  const Index from_end = instruction.output.rank() - axis;
  if (instruction.is<Map>()) return Shape{};
  if (const auto* product = std::get_if<MatMul>(&instruction.primitive)) {
    Shape axes(product->is_paired ? 3 : 2, from_end == 2 ? absent : axis);
    axes[0] = from_end == 1 ? absent : axis;
    axes.resize(instruction.inputs.size(), absent);
    return axes;
  }
  if (const auto* attention = std::get_if<Attention>(&instruction.primitive)) {
    if (from_end == 1 || attention->shares > 1 || has_lengths_among_queries(instruction)) return std::nullopt;
    Shape axes(instruction.inputs.size(), axis);
    if (from_end == 2) axes[1] = axes[2] = absent;
    return axes;
  }
  if (const auto* rotate = std::get_if<Rotate>(&instruction.primitive)) {
    if (axis > 1 || rotate->position_offset) return std::nullopt;
    Shape axes(instruction.inputs.size(), axis);
    if (rotate->epsilon) axes[1] = absent;
    return axes;
  }
  if (instruction.is<Gather>()) return axis == 1 ? Shape{absent, 0} : Shape{axis, absent};
  if (instruction.is<Blend>()) return axis == 1 ? Shape{absent, 0, 0} : Shape{axis, absent, absent};
  if (instruction.is<Reduce>() || (instruction.is<Normalize>() && from_end > 1)) return Shape{axis};
  // The batch, or one of the three axes that a window slides along.
  if (from_end < 2 || from_end > 5) return std::nullopt;
  if (instruction.is<Conv>() || instruction.is<Depthwise>()) return Shape{axis, absent};
  if (instruction.is<Pool>()) return Shape{axis};
  return std::nullopt;
}

Window* window_in(Instruction& instruction) {
  return std::visit(
      [](auto& primitive) -> Window* {
        if constexpr (requires { primitive.window.stride; }) return &primitive.window;
        return nullptr;
      },
      instruction.primitive);
}

/// Cuts the image down to what the windows of these results reach, but keeps at least one pixel.
void cut_image(View& image, Window& window, Index axis, Index start, Index count) {
  const Index along = axis - (image.rank() - 4);
  const Index first = start * window.stride[along] - window.pad[along];
  const Index reach =
      (count - 1) * window.stride[along] + (window.size[along] - 1) * window.dilation[along] + 1;
  if (image.size(axis) == 0) return;
  const Index begin = std::clamp<Index>(first, 0, image.size(axis) - 1);
  image.layout =
      image.layout.sliced(axis, begin, std::clamp(first + reach, begin + 1, image.size(axis)) - begin);
  window.pad[along] = begin - first;
}

Instruction piece_of(Instruction instruction, Index axis, Shape axes, Index start, Index count) {
  if (Window* window = window_in(instruction); window && instruction.output.rank() - axis < 5) {
    cut_image(instruction.inputs[0], *window, axis, start, count);
    axes[0] = absent;
  }
  if (auto* attention = std::get_if<Attention>(&instruction.primitive);
      attention && attention->fresh_keys && instruction.output.rank() - axis == 2)
    *attention->fresh_keys -= start;
  const auto cut = [&](View& view, Index along) {
    if (along != absent) view.layout = view.layout.sliced(along, start, count);
  };
  cut(instruction.output, axis);
  for (View& operand : instruction.epilogue.operands) cut(operand, axis);
  for (std::size_t i = 0; i < axes.size(); ++i) cut(instruction.inputs[i], axes[i]);
  return instruction;
}

std::vector<Instruction> split_table(const Instruction& gather) {
  const Index choices = gather.inputs[0].size(1);
  std::vector<Instruction> pieces;
  for (const auto& [start, end] : {std::pair(Index{0}, choices / 2), std::pair(choices / 2, choices)}) {
    Instruction& part = pieces.emplace_back(gather);
    part.inputs[0].layout = part.inputs[0].layout.sliced(1, start, end - start);
    auto& piece = std::get<Gather>(part.primitive);
    piece = {piece.first_choice + start, piece.all_choices.value_or(choices)};
  }
  return pieces;
}

Index span_along(const View& view, Index axis) {
  return std::abs(view.layout.stride(axis)) * (view.size(axis) - 1);
}

/// Cuts across the axis on which one operand spans most. `input` is its position among the inputs, if it is
/// one.
std::vector<Instruction> split_widest_axis(const Instruction& instruction, const View& view, Index input) {
  Index best = absent;
  Index widest = 0;
  Shape best_axes;
  for (Index axis = 0; axis < instruction.output.rank(); ++axis) {
    const std::optional<Shape> axes = input_axes(instruction, axis);
    const Index own = !axes ? absent : input == absent ? axis : (*axes)[input];
    if (!axes || own == absent || instruction.output.size(axis) < 2 || span_along(view, own) <= widest)
      continue;
    best = axis;
    widest = span_along(view, own);
    best_axes = *axes;
  }
  if (instruction.is<Gather>() && input == 0 && span_along(view, 1) > widest) return split_table(instruction);
  // If most of the span lies on an axis that cannot be cut, no number of pieces would do.
  const auto [low, high] = view.layout.extent();
  if (best == absent || widest * 2 * view.rank() < high - low) return {};
  const Index size = instruction.output.size(best);
  const Index first =
      size > 2 * widest_panel ? round_up(size / 2, widest_panel) : size / 2;  // Keeps vectors whole.
  return {piece_of(instruction, best, best_axes, 0, first),
          piece_of(instruction, best, best_axes, first, size - first)};
}

/// A MatMul's right-hand side is bound only after it is packed, when it has no gaps and whole panels.
View as_packed(const View& matrix) {
  Layout layout = matrix.layout;
  for (Index axis = 0; axis + 2 < matrix.rank(); ++axis) {
    if (layout.strides[axis] == 0) layout.shape[axis] = 1;
  }
  layout.shape.back() = round_up(matrix.size(-1), widest_panel);
  return matrix.with(Layout::row_major(layout.moved(-1, -2).shape).moved(-1, -2));
}

}  // namespace

std::pair<std::size_t, std::size_t> byte_range_of(const View& view, DataType form) {
  const auto [low, high] = view.layout.extent();
  const Index first = std::max<Index>(low, 0) * bits_of(form) / 8 / array_alignment * array_alignment;
  return {first, padded_bytes(std::max<Index>(ceil_div(high * bits_of(form), 8) - first, 0))};
}

std::vector<Instruction> split_to_fit(const Instruction& instruction, const Function& function,
                                      std::size_t limit) {
  std::vector<View> views = instruction.reads();
  views.push_back(instruction.output);
  const auto* product = std::get_if<MatMul>(&instruction.primitive);
  for (Index i = 0; i < std::ssize(views); ++i) {
    // Only a cache is sure to be read in the form that it has.
    const bool is_cache = std::ranges::count(function.caches, views[i].storage) > 0;
    std::size_t bytes =
        byte_range_of(views[i], is_cache ? function.form_of(views[i]) : compute_type(views[i].type)).second;
    if (product && (i == 1 || (i == 2 && product->is_paired))) {
      const std::optional<WordPacking> words = blocked_packing_for(views[i], views[i].rank() - 2, function);
      views[i] = as_packed(views[i]);
      const Index k = views[i].size(-2);
      if (views[i].count() <= widest_panel * k) continue;
      bytes = byte_range_of(views[i]).second;
      if (words) bytes = padded_bytes(bytes / k * words->panels.rows);
    }
    if (bytes <= limit) continue;
    return split_widest_axis(instruction, views[i], i < std::ssize(instruction.inputs) ? i : absent);
  }
  return {};
}

}  // namespace anygpu::detail
