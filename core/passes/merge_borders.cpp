// Lowering pads an array with one Map for the inside and one for each border, which is what suits a CPU.
#include <algorithm>

#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

/// A row-major array as matrices, and the part of each that a view covers.
struct Inset {
  Shape order;  ///< The view's axes that are longer than one, from outermost to innermost in memory.
  Shape inside;
  Shape whole;
  PadMatrices pad;

  /// For any view of the same shape.
  Layout as_matrices(const Layout& layout) const { return layout.permuted(order).broadcast_to(inside); }
};

/// Empty unless all that `layout` leaves of the `count` elements lies around its two innermost axes.
std::optional<Inset> inset_of(const Layout& layout, Index count) {
  Inset inset{.order = layout.memory_order()};
  std::erase_if(inset.order, [&](Index axis) { return layout.size(axis) == 1; });
  const Layout walk = layout.permuted(inset.order);
  if (walk.rank() == 0 || walk.stride(-1) != 1) return std::nullopt;
  inset.inside = walk.rank() == 1 ? joined({1}, walk.shape) : walk.shape;
  if (walk.rank() == 1) inset.whole = {1};
  Shape before = inset.whole.empty() ? Shape{} : Shape{0};
  for (Index axis = 0, span = count; axis < walk.rank(); span = walk.stride(axis++)) {
    const Index stride = walk.stride(axis);
    if (stride <= 0 || span % stride != 0) return std::nullopt;
    inset.whole.push_back(span / stride);
    before.push_back(walk.offset % span / stride);
    const bool is_padded = inset.whole.back() != walk.size(axis);
    if (before.back() + walk.size(axis) > inset.whole.back() || (is_padded && axis + 2 < walk.rank()))
      return std::nullopt;
  }
  inset.pad = {before.end()[-2], before.back()};
  return inset;
}

/// Whether an operand can be read over the whole matrices too, as a value for each channel can. Its last
/// vector may reach into the array's slack.
bool may_extend(const Layout& layout, const Inset& inset) {
  const Index columns = inset.whole.back();
  const bool takes_rows = layout.stride(-2) == 0 || layout.size(-2) == inset.whole.end()[-2];
  const bool fills_its_vector =
      layout.stride(-1) == 1 && inset.pad.columns_before == 0 && columns <= round_up(layout.size(-1), 4);
  return takes_rows && (layout.stride(-1) == 0 || layout.size(-1) == columns || fills_its_vector);
}

/// A constant that is 1 inside and 0 on the borders.
View add_inside_flags(const Inset& inset, Function& function) {
  const Shape matrix = slice_of(inset.whole, std::ssize(inset.whole) - 2, std::ssize(inset.whole));
  std::vector<std::int32_t> flags(element_count(matrix));
  for (Index row = 0; row < inset.inside.end()[-2]; ++row) {
    std::fill_n(&flags[(inset.pad.rows_before + row) * matrix[1] + inset.pad.columns_before],
                inset.inside.back(), 1);
  }
  const View view = function.add_constant(make_constant(matrix, flags));
  return view.with(view.layout.broadcast_to(inset.whole));
}

/// The Map `inside` as a PadMatrices of the one operand that has a value for each place, with `fill` on the
/// borders.
std::optional<Instruction> as_pad(const Instruction& inside, const Term& fill, Function& function) {
  const auto& [expression, operands] = inside.epilogue;
  const std::optional<Inset> inset =
      inset_of(inside.output.layout, function.storages[inside.output.storage].count);
  if (!inset || std::ranges::any_of(expression, [](const Term& term) { return size_of(term.type) != 4; }))
    return std::nullopt;
  const auto is_image = [&](const View& view) {
    return !may_extend(inset->as_matrices(view.layout), *inset);
  };
  const auto image = std::ranges::find_if(operands, is_image);
  if (image == operands.end() || std::any_of(image + 1, operands.end(), is_image)) return std::nullopt;

  Instruction pad{inset->pad,
                  {image->with(inset->as_matrices(image->layout))},
                  Epilogue::of_result(image->type),
                  inside.output.with(Layout::row_major(inset->whole)),
                  inside.nodes,
                  inside.device};
  const int value = pad.epilogue.append(inside.epilogue, [&](const View& operand) {
    if (&operand == &*image) return 0;
    const Layout layout = inset->as_matrices(operand.layout);
    return pad.epilogue.add_operand(operand.with({inset->whole, layout.strides, layout.offset}));
  });
  if (value == 0 && fill.bits == 0) return pad;
  const int is_inside = pad.epilogue.add_operand(add_inside_flags(*inset, function));
  pad.epilogue.add({Fn::select, fill.type, {is_inside, value, pad.epilogue.add(fill)}});
  return pad;
}

bool only_fills(const Instruction& instruction) {
  const Expression& expression = instruction.epilogue.expression;
  return instruction.is<Map>() && expression.size() == 1 && expression[0].fn == Fn::literal;
}

}  // namespace

void merge_borders(Function& function, const Refusal& refusal) {
  std::vector<Instruction>& instructions = function.instructions;
  const Uses uses(function);
  std::vector<bool> is_merged(instructions.size());
  for (std::size_t storage = 0; storage < uses.writers.size(); ++storage) {
    // A convolution whose window has one line is a MatMul.
    const auto is_convolution = [&](int position) {
      return instructions[position].is<Conv>() || instructions[position].is<MatMul>();
    };
    if (uses.writers[storage].size() < 2 || std::ranges::none_of(uses.readers[storage], is_convolution))
      continue;
    std::vector<int> borders;
    std::vector<int> others;
    for (const int writer : uses.writers[storage])
      (only_fills(instructions[writer]) ? borders : others).push_back(writer);
    if (others.size() != 1 || !instructions[others[0]].is<Map>()) continue;
    const Term& fill = instructions[borders[0]].epilogue.expression[0];
    const auto has_fill = [&](int border) { return instructions[border].epilogue.expression[0] == fill; };
    if (!std::ranges::all_of(borders, has_fill)) continue;
    std::optional<Instruction> pad = as_pad(instructions[others[0]], fill, function);
    if (!pad || refusal(*pad, pad->device)) continue;
    instructions[others[0]] = std::move(*pad);
    for (const int border : borders) is_merged[border] = true;
  }
  std::vector<Instruction> kept;
  for (std::size_t position = 0; position < instructions.size(); ++position) {
    if (!is_merged[position]) kept.push_back(std::move(instructions[position]));
  }
  instructions = std::move(kept);
}

}  // namespace anygpu::detail
