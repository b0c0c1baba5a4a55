// Finds attention among fused instructions, where the scale and the mask are the first product's epilogue.
#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

/// An epilogue that is result * scale + mask.
struct Scoring {
  float scale = 1;
  std::optional<View> mask;
};

/// The constant by which the term at `position` multiplies the primitive's result, if that is all it does.
std::optional<float> factor_of_result(const Expression& expression, int position) {
  const Term& term = expression[position];
  if (term.fn == Fn::result) return 1;
  if (term.fn != Fn::mul && term.fn != Fn::div) return std::nullopt;
  const bool is_swapped = term.fn == Fn::mul && expression[term.args[0]].fn == Fn::literal;
  const Term& literal = expression[term.args[is_swapped ? 0 : 1]];
  const std::optional<float> earlier = factor_of_result(expression, term.args[is_swapped ? 1 : 0]);
  if (literal.fn != Fn::literal || !earlier) return std::nullopt;
  const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(literal.bits));
  const float factor = term.fn == Fn::mul ? *earlier * value : *earlier / value;
  return std::isnormal(factor) ? std::optional(factor) : std::nullopt;
}

std::optional<Scoring> scoring_of(const Epilogue& epilogue) {
  const Expression& expression = epilogue.expression;
  const Term& last = expression.back();
  if (last.fn != Fn::add) {
    const std::optional<float> scale = factor_of_result(expression, static_cast<int>(expression.size()) - 1);
    return scale ? std::optional(Scoring{*scale}) : std::nullopt;
  }
  for (const int side : {0, 1}) {
    const std::optional<float> scale = factor_of_result(expression, last.args[side]);
    const Term& mask = expression[last.args[1 - side]];
    if (scale && mask.fn == Fn::operand) return Scoring{*scale, epilogue.operands[mask.args[0]]};
  }
  return std::nullopt;
}

/// Whether the two see the same rows in the same order, however they number them.
bool are_same_rows(const Layout& a, const Layout& b) {
  return a.is_row_major() && b.is_row_major() && a.offset == b.offset && a.count() == b.count() &&
         a.size(-1) == b.size(-1);
}

/// Numbers the rows of a view by other axes. False if no strides can say it.
bool renumber_rows(View& view, const Shape& rows) {
  const std::optional<Layout> layout = view.layout.reshaped(joined(rows, {view.size(-1)}));
  if (layout) view.layout = *layout;
  return layout.has_value();
}

/// The same for the right-hand matrices of a product, each of which served `height` rows. All the rows along
/// the last of the new axes must again share a matrix.
bool renumber_matrices(View& view, Index height, const Shape& rows) {
  Layout by_row = view.layout.axes(0, -2);
  by_row.shape.push_back(height);
  by_row.strides.push_back(0);
  const std::optional<Layout> renumbered = by_row.reshaped(rows);
  if (!renumbered || renumbered->stride(-1) != 0) return false;
  const Layout batch = renumbered->axes(0, -1);
  const Layout matrix = view.layout.axes(-2, view.rank());
  view.layout = {joined(batch.shape, matrix.shape), joined(batch.strides, matrix.strides), batch.offset};
  return true;
}

class AttentionFinder {
 public:
  AttentionFinder(Function& function, const Refusal& refusal)
      : function_(function), instructions_(function.instructions), uses_(function), refusal_(refusal) {}

  void replace_all() {
    for (int position = 0; position < std::ssize(instructions_); ++position) {
      Instruction& weighting = instructions_[position];
      if (!is_float_product(weighting)) continue;
      const Instruction* softmax = private_source(weighting);
      const Instruction* scores = softmax && is_plain_softmax(*softmax) ? private_source(*softmax) : nullptr;
      if (!scores || !is_float_product(*scores)) continue;
      if (std::optional<Instruction> attention = as_one(*scores, *softmax, weighting))
        weighting = std::move(*attention);
    }
  }

 private:
  /// Blocked weights stay with the GEMM, which reads them without expanding them.
  bool is_float_product(const Instruction& instruction) const {
    return instruction.is<MatMul>() && std::ranges::all_of(instruction.inputs, [&](const View& view) {
             return compute_type(view.type) == DataType::float32 && view.count() > 0 &&
                    !function_.blocks_of(view);
           });
  }

  static bool is_plain_softmax(const Instruction& instruction) {
    const auto* normalize = std::get_if<Normalize>(&instruction.primitive);
    return normalize && normalize->kind == Normalize::softmax &&
           instruction.epilogue.expression.back().fn == Fn::result;
  }

  /// The instruction that makes the rows of the first input, if they are used for nothing else.
  const Instruction* private_source(const Instruction& reader) const {
    const StorageId link = reader.inputs[0].storage;
    if (uses_.writers[link].size() != 1 || uses_.readers[link].size() != 1 || uses_.is_output[link] ||
        std::ranges::count(reader.reads(), link, &View::storage) != 1)
      return nullptr;
    const Instruction& source = instructions_[uses_.writers[link][0]];
    const bool matches = source.device == reader.device && source.output.rank() > 0 &&
                         compute_type(source.output.type) == DataType::float32 &&
                         are_same_rows(source.output.layout, reader.inputs[0].layout);
    return matches ? &source : nullptr;
  }

  std::optional<Instruction> as_one(const Instruction& scores, const Instruction& softmax,
                                    const Instruction& weighting) const {
    const std::optional<Scoring> scoring = scoring_of(scores.epilogue);
    if (!scoring) return std::nullopt;
    // A reshape may lie between the products, as for grouped heads. Either's axes may suit both.
    for (const Instruction* product : {&weighting, &scores}) {
      const Shape rows = product->output.layout.axes(0, -1).shape;
      Instruction attention = weighting;
      attention.primitive = Attention{scoring->scale, std::get<Normalize>(softmax.primitive)};
      attention.inputs = {scores.inputs[0], scores.inputs[1], weighting.inputs[1]};
      if (scoring->mask) attention.inputs.push_back(*scoring->mask);
      const auto renumber = [&](View& view) { return renumber_rows(view, rows); };
      if (!renumber(attention.inputs[0]) || (scoring->mask && !renumber(attention.inputs[3])) ||
          !renumber_matrices(attention.inputs[1], scores.output.size(-2), rows) ||
          !renumber_matrices(attention.inputs[2], weighting.output.size(-2), rows) ||
          !renumber(attention.output) || !std::ranges::all_of(attention.epilogue.operands, renumber))
        continue;
      attention.nodes = nodes_of(softmax, weighting);
      attention.nodes = nodes_of(scores, attention);
      if (!refusal_(attention, attention.device)) return attention;
    }
    return std::nullopt;
  }

  const Function& function_;
  std::vector<Instruction>& instructions_;
  const Uses uses_;
  const Refusal& refusal_;
};

}  // namespace

void recognize_attention(Function& function, const Refusal& refusal) {
  AttentionFinder(function, refusal).replace_all();
  remove_dead_code(function);
}

}  // namespace anygpu::detail
