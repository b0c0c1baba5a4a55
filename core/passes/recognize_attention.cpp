// Finds attention as exporters spell it out: a product, elementwise work, a softmax and another product.
#include <algorithm>

#include "passes/passes.hpp"
#include "passes/translation.hpp"

namespace anygpu::detail {
namespace {

bool is_softmax(const Instruction& instruction) {
  const auto* normalize = std::get_if<Normalize>(&instruction.primitive);
  return normalize && normalize->kind == Normalize::softmax;
}

/// Blocked weights stay with the GEMM, which reads them without expanding them.
bool is_float_product(const Instruction& instruction, const Function& function) {
  return instruction.is<MatMul>() && std::ranges::all_of(instruction.inputs, [&](const View& view) {
           return compute_type(view.type) == DataType::float32 && view.count() > 0 &&
                  !function.blocks_of(view);
         });
}

/// Fuses the elementwise work on either side of a softmax that lies between two products, and nothing else.
void fuse_around_softmaxes(Function& function) {
  const Uses uses(function);
  std::set<StorageId> marked;
  // Walks back from a storage through the Maps on as many elements, nearest first, and returns the sources
  // that it meets. Without a limit, each layer would walk the whole residual stream before it.
  constexpr std::size_t longest_walk = 128;
  const auto walk_back = [&](StorageId start, std::set<StorageId>& seen, const auto& is_source) {
    std::vector<const Instruction*> sources;
    std::vector open{start};
    for (std::size_t next = 0; next < std::min(open.size(), longest_walk); ++next) {
      const StorageId storage = open[next];
      if (uses.writers[storage].size() != 1 ||
          function.storages[storage].count != function.storages[start].count)
        continue;
      const Instruction& writer = function.instructions[uses.writers[storage][0]];
      if (!seen.insert(storage).second) continue;
      if (is_source(writer)) sources.push_back(&writer);
      if (!writer.is<Map>()) continue;
      for (const View& operand : writer.epilogue.operands) open.push_back(operand.storage);
    }
    return sources;
  };
  const auto is_product = [&](const Instruction& each) { return is_float_product(each, function); };
  for (const Instruction& weighting : function.instructions) {
    if (!is_product(weighting)) continue;
    std::set<StorageId> seen;
    const auto softmaxes = walk_back(weighting.inputs[0].storage, seen, is_softmax);
    if (softmaxes.size() == 1 && !walk_back(softmaxes[0]->inputs[0].storage, seen, is_product).empty())
      marked.merge(seen);
  }
  if (marked.empty()) return;
  // Every device has the 32-bit types, so this cannot change where the work is placed.
  fuse(function, [&](const Instruction& fused, int) -> std::optional<std::string> {
    const auto is_long = [](const Term& term) { return size_of(term.type) == 8; };
    if (marked.contains(fused.output.storage) && std::ranges::none_of(fused.epilogue.expression, is_long))
      return std::nullopt;
    return "it is no part of attention";
  });
}

/// Empty unless the epilogue leaves the weights as they are, or is PyTorch's Where(IsNaN(x), 0, x).
std::optional<Attention::Undefined> undefined_rows_of(const Instruction& softmax) {
  const Expression& terms = softmax.epilogue.expression;
  const auto term_at = [&](int position) { return terms[unrounded(terms, position)]; };
  const auto argument = [&](const Term& term, int index) { return term_at(term.args[index]); };
  const Term last = term_at(softmax.epilogue.last());
  if (last.fn == Fn::result) {
    return std::get<Normalize>(softmax.primitive).zeroes_masked_rows ? Attention::zero_if_all_masked
                                                                     : Attention::nan;
  }
  const auto is_literal = [](const Term& term, std::uint64_t bits) {
    return term.fn == Fn::literal && term.bits == bits;
  };
  if (last.fn != Fn::select || !is_literal(argument(last, 1), 0) || argument(last, 2).fn != Fn::result)
    return std::nullopt;
  const Term negation = argument(last, 0);
  if (negation.fn != Fn::bit_xor || !is_literal(argument(negation, 1), 1)) return std::nullopt;
  const Term test = argument(negation, 0);
  const bool tests_nan =
      test.fn == Fn::equal && argument(test, 0).fn == Fn::result && argument(test, 1).fn == Fn::result;
  return tests_nan ? std::optional(Attention::zero) : std::nullopt;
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
  explicit AttentionFinder(Function& function)
      : function_(function), instructions_(function.instructions), uses_(function) {}

  void replace_all() {
    for (Instruction& weighting : instructions_) {
      const Instruction* softmax =
          is_float_product(weighting, function_) ? private_source(weighting) : nullptr;
      const Instruction* scores = softmax && is_softmax(*softmax) ? private_source(*softmax) : nullptr;
      if (scores && is_float_product(*scores, function_)) {
        if (std::optional<Instruction> attention = as_one(*scores, *softmax, weighting))
          weighting = std::move(*attention);
      }
      if (!weighting.is<Attention>()) continue;
      for (std::size_t input = 0; input < Attention::first_operand; ++input) {
        while (bypass_copy(weighting, input)) {
        }
      }
    }
  }

 private:
  /// The instruction that makes the rows of the first input, if they are used for nothing else.
  const Instruction* private_source(const Instruction& reader) const {
    const StorageId link = reader.inputs[0].storage;
    if (!uses_.is_private(link) || std::ranges::count(reader.reads(), link, &View::storage) != 1)
      return nullptr;
    const Instruction& source = instructions_[uses_.writers[link][0]];
    const bool matches = source.output.rank() > 0 && compute_type(source.output.type) == DataType::float32 &&
                         are_same_rows(source.output.layout, reader.inputs[0].layout);
    return matches ? &source : nullptr;
  }

  static std::optional<Instruction> as_one(const Instruction& scores, const Instruction& softmax,
                                           const Instruction& weighting) {
    const std::optional<Attention::Undefined> undefined = undefined_rows_of(softmax);
    if (!undefined || scores.epilogue.expression[0].fn != Fn::result) return std::nullopt;
    // A reshape may lie between the products, as for grouped heads. Either's axes may suit both.
    for (const Instruction* product : {&weighting, &scores}) {
      const Shape rows = product->output.layout.axes(0, -1).shape;
      Instruction attention = weighting;
      attention.primitive = Attention{scores.epilogue.expression, *undefined};
      std::vector<View>& inputs = attention.inputs = scores.reads();
      inputs.insert(inputs.begin() + 2, weighting.inputs[1]);
      const auto renumber = [&](View& view) { return renumber_rows(view, rows); };
      if (!renumber(inputs[0]) || !renumber_matrices(inputs[1], scores.output.size(-2), rows) ||
          !renumber_matrices(inputs[2], weighting.output.size(-2), rows) ||
          !std::all_of(inputs.begin() + Attention::first_operand, inputs.end(), renumber) ||
          !renumber(attention.output) || !std::ranges::all_of(attention.epilogue.operands, renumber))
        continue;
      attention.nodes = nodes_of(softmax, weighting);
      attention.nodes = nodes_of(scores, attention);
      return attention;
    }
    return std::nullopt;
  }

  /// Reads an input from the source of the Map that wrote it, if that only copied it or, for queries and
  /// keys, multiplied it by a number.
  bool bypass_copy(Instruction& attention, std::size_t input) const {
    const StorageId link = attention.inputs[input].storage;
    if (uses_.writers[link].size() != 1) return false;
    const Instruction& map = instructions_[uses_.writers[link][0]];
    const auto& [terms, operands] = map.epilogue;
    if (!map.is<Map>() || operands.size() != 1 || compute_type(operands[0].type) != DataType::float32)
      return false;
    const auto factor = std::ranges::find(terms, Fn::literal, &Term::fn);
    const bool scales = input < 2 && terms.size() == 3 && terms[2].fn == Fn::mul && factor != terms.end();
    // The rounding of a scaled copy goes with it.
    const bool rounds_scaled =
        input < 2 && terms.size() == 2 && unrounded(terms, 1) == 0 && is_scaled(operands[0]);
    if (terms.size() != 1 && !scales && !rounds_scaled) return false;

    std::optional<Instruction> direct = reading_source(attention, input, map);
    if (!direct || direct->inputs[input].layout.stride(input == 1 ? -2 : -1) != 1) return false;
    if (scales) {
      Epilogue scaled = Epilogue::of_result(DataType::float32);
      const int product = scaled.apply(Fn::mul, {0, scaled.add(*factor)});
      const Epilogue scoring = scoring_of(*direct);
      scaled.operands = scoring.operands;
      scaled.append(scoring, [&](const View& view) { return scaled.add_operand(view); }, product);
      std::get<Attention>(direct->primitive).scoring = scaled.expression;
    }
    if (uses_.is_private(link)) direct->nodes = nodes_of(attention, map);
    attention = std::move(*direct);
    return true;
  }

  bool is_scaled(const View& view) const {
    if (!uses_.is_private(view.storage)) return false;
    const Instruction& map = instructions_[uses_.writers[view.storage][0]];
    return map.is<Map>() && map.epilogue.operands.size() == 1 && map.epilogue.expression.back().fn == Fn::mul;
  }

  /// Heads that repeat one source need an axis of their own, so this may split one of the batch.
  static std::optional<Instruction> reading_source(const Instruction& attention, std::size_t input,
                                                   const Instruction& map) {
    const View& source = map.epilogue.operands[0];
    const Index repeats = source.count() / source.layout.without_repeats(source.rank()).count();
    const Index batch_axes = attention.output.rank() - 2;
    for (Index axis = batch_axes; axis >= 0; --axis) {
      Instruction direct = attention;
      if (axis < batch_axes) {
        if (repeats == 1 || attention.output.size(axis) % repeats != 0 || attention.output.rank() == max_rank)
          continue;
        const auto split = [&](View& view) { view.layout = view.layout.split(axis, repeats); };
        std::ranges::for_each(direct.inputs, split);
        std::ranges::for_each(direct.epilogue.operands, split);
        split(direct.output);
      }
      const Layout& read = direct.inputs[input].layout;
      const auto translation = Translation::between(read.without_repeats(read.rank() - 2), map.output.layout);
      View restated = source;
      if (!translation || !translation->apply(restated)) continue;
      direct.inputs[input] = restated.with(restated.layout.broadcast_to(read.shape));
      return direct;
    }
    return std::nullopt;
  }

  const Function& function_;
  std::vector<Instruction>& instructions_;
  const Uses uses_;
};

}  // namespace

void recognize_attention(Function& function) {
  const auto may_attend = [](const Instruction& each) { return is_softmax(each) || each.is<Attention>(); };
  if (std::ranges::none_of(function.instructions, may_attend)) return;
  fuse_around_softmaxes(function);
  AttentionFinder(function).replace_all();
  remove_dead_code(function);
}

}  // namespace anygpu::detail
