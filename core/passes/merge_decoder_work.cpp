// A decoder's launches on one token are so short that starting one costs as much as its work. These merges
// leave out the roundings to float16 that would lie inside a launch.
#include <algorithm>
#include <utility>

#include "passes/passes.hpp"
#include "passes/translation.hpp"

namespace anygpu::detail {
namespace {

/// The one instruction that writes all that `view` shows, if it runs on the reader's device.
const Instruction* source_of(const View& view, const Instruction& reader, const Function& function,
                             const Uses& uses) {
  if (uses.writers[view.storage].size() != 1 || uses.is_output[view.storage]) return nullptr;
  const Instruction& source = function.instructions[uses.writers[view.storage][0]];
  return source.device == reader.device && source.output.count() == view.count() ? &source : nullptr;
}

/// Empty unless the instruction is an RMS norm that is multiplied by one row.
std::optional<View> gains_of_rms_norm(const Instruction& norm) {
  const auto* how = std::get_if<Normalize>(&norm.primitive);
  const auto& [terms, operands] = norm.epilogue;
  if (!how || how->kind != Normalize::root_mean_square || operands.size() != 1) return std::nullopt;
  const Term& product = terms[unrounded(terms, norm.epilogue.last())];
  if (product.fn != Fn::mul) return std::nullopt;
  const std::set factors{terms[unrounded(terms, product.args[0])].fn,
                         terms[unrounded(terms, product.args[1])].fn};
  const Layout& gains = operands[0].layout;
  if (factors != std::set{Fn::result, Fn::operand} ||
      gains.without_repeats(gains.rank() - 1).count() != gains.size(-1))
    return std::nullopt;
  return operands[0].with(gains.axes(-1, gains.rank()));
}

/// The reader with the norm's input in place of its result, and the gains, as one row, after it at
/// `position`.
std::optional<Instruction> reading_past(const Instruction& norm, Instruction reader, std::size_t position) {
  const std::optional<View> gains = gains_of_rms_norm(norm);
  View& rows = reader.inputs[0];
  const auto translation = Translation::between(rows.layout, norm.output.layout);
  const bool has_same_rows = rows.size(-1) == norm.output.size(-1) && rows.layout.stride(-1) == 1 &&
                             norm.output.layout.stride(-1) == 1;
  rows = norm.inputs[0];
  if (!gains || !has_same_rows || !translation || !translation->apply(rows)) return std::nullopt;
  reader.inputs.insert(reader.inputs.begin() + static_cast<Index>(position), *gains);
  reader.nodes = nodes_of(reader, norm);
  return reader;
}

float epsilon_of(const Instruction& norm) { return std::get<Normalize>(norm.primitive).epsilon; }

/// Whether both have one shape, and name the same elements in the same order.
bool are_same_elements(const Layout& a, const Layout& b) {
  return a.shape == b.shape && a.coalesced() == b.coalesced();
}

std::optional<Instruction> rotation_after(const Instruction& source, const Instruction& rotation,
                                          const Function& function) {
  Rotate how = std::get<Rotate>(rotation.primitive);
  if (how.epsilon) return std::nullopt;
  if (source.is<Normalize>()) {
    std::optional<Instruction> merged = reading_past(source, rotation, 1);
    how.epsilon = epsilon_of(source);
    if (merged) merged->primitive = how;
    return merged;
  }
  const auto* earlier = std::get_if<Rotate>(&source.primitive);
  const Expression& terms = source.epilogue.expression;
  const bool store_rounds_alike =
      terms.size() == 1 || (terms.size() == 2 && terms[1].fn == Fn::to_float16 &&
                            function.form_of(rotation.output) == DataType::float16);
  if (!earlier || how.turned > 0 || !how.position_offset || !store_rounds_alike ||
      !are_same_elements(source.output.layout, rotation.inputs[0].layout))
    return std::nullopt;
  Instruction merged = source;
  std::get<Rotate>(merged.primitive).position_offset = how.position_offset;
  merged.inputs.push_back(rotation.inputs.back());
  merged.epilogue = rotation.epilogue;
  merged.output = rotation.output;
  merged.nodes = nodes_of(source, rotation);
  return merged;
}

/// `product` with the work of `other`, whose result its epilogue reads as `link`.
Instruction paired(Instruction product, const Instruction& other, const View& link) {
  const Epilogue own = std::exchange(product.epilogue, Epilogue::of_result(DataType::float32));
  Epilogue& both = product.epilogue;
  const auto read = [&](const View& view) { return both.add_operand(view); };
  const int linked = both.append(other.epilogue, read, both.add({Fn::partner, DataType::float32}));
  both = both.only(both.append(own, [&](const View& view) { return view == link ? linked : read(view); }));
  std::get<MatMul>(product.primitive).is_paired = true;
  product.inputs.push_back(other.inputs[1]);
  product.nodes = nodes_of(product, other);
  return product;
}

void pair_products(Function& function, const Refusal& refusal) {
  const Uses uses(function);
  for (Instruction& product : function.instructions) {
    if (!product.is<MatMul>()) continue;
    for (const View& link : product.epilogue.operands) {
      const Instruction* other =
          uses.is_private(link.storage) ? source_of(link, product, function, uses) : nullptr;
      if (!other || !other->is<MatMul>() || other->inputs.size() != 2 ||
          other->inputs[0] != product.inputs[0] || !are_same_elements(other->output.layout, link.layout))
        continue;
      Instruction both = paired(product, *other, link);
      if (refusal(both, both.device)) continue;
      product = std::move(both);
      break;
    }
  }
  remove_dead_code(function);
}

/// A norm goes only if all its readers take it on.
void move_norms_into_products(Function& function, const Refusal& refusal) {
  const Uses uses(function);
  for (const Instruction& norm : function.instructions) {
    if (!gains_of_rms_norm(norm)) continue;
    const std::set<int>& readers = uses.readers[norm.output.storage];
    std::vector<Instruction> merged;
    for (const int position : readers) {
      const Instruction& reader = function.instructions[position];
      if (!reader.is<MatMul>() || source_of(reader.inputs[0], reader, function, uses) != &norm) break;
      std::optional<Instruction> product = reading_past(norm, reader, reader.inputs.size());
      if (!product) break;
      std::get<MatMul>(product->primitive).epsilon = epsilon_of(norm);
      if (refusal(*product, product->device)) break;
      merged.push_back(std::move(*product));
    }
    if (merged.size() != readers.size()) continue;
    for (auto product = merged.begin(); const int position : readers)
      function.instructions[position] = std::move(*product++);
  }
  remove_dead_code(function);
}

}  // namespace

void merge_rotations(Function& function, const Refusal& refusal) {
  const Uses uses(function);
  for (Instruction& rotation : function.instructions) {
    if (!rotation.is<Rotate>() || !uses.is_private(rotation.inputs[0].storage)) continue;
    const Instruction* source = source_of(rotation.inputs[0], rotation, function, uses);
    std::optional<Instruction> merged = source ? rotation_after(*source, rotation, function) : std::nullopt;
    if (merged && !refusal(*merged, merged->device)) rotation = std::move(*merged);
  }
  remove_dead_code(function);
}

void merge_into_products(Function& function, const Refusal& refusal) {
  pair_products(function, refusal);
  move_norms_into_products(function, refusal);
}

}  // namespace anygpu::detail
