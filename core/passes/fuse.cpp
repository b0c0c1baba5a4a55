#include <algorithm>
#include <set>

#include "passes/passes.hpp"
#include "passes/translation.hpp"

namespace anygpu::detail {
namespace {

/// Longer epilogues save little more traffic, and they are unrolled into every tile, which slows the
/// compiler.
constexpr std::size_t most_terms = 40;
/// A Map has only one copy of its epilogue, and fixed-point functions take hundreds of terms.
constexpr std::size_t most_terms_of_a_map = 128;

/// Appends `second` to `first`. Where `second` reads `link`, it gets the value of `first`.
Epilogue chain(Epilogue first, const Epilogue& second, StorageId link) {
  const int linked = first.last();
  const int value = first.append(second, [&](const View& operand) {
    return operand.storage == link ? linked : first.add_operand(operand);
  });
  first.expression.resize(value + 1);
  return first;
}

/// An elementwise consumer joins its producer's epilogue.
std::optional<Instruction> appended(const Instruction& producer, Instruction consumer) {
  const StorageId link = producer.output.storage;
  std::vector<View>& operands = consumer.epilogue.operands;
  if (producer.writes_in_place()) return std::nullopt;
  const auto translation =
      Translation::between(producer.output.layout, std::ranges::find(operands, link, &View::storage)->layout);
  const auto translate = [&](View& view) { return translation && translation->apply(view); };
  if (!translate(consumer.output) || !std::ranges::all_of(operands, translate)) return std::nullopt;
  // A tiled kernel that scatters its columns loses more than the separate copy costs.
  if (!producer.is<Map>() && producer.output.rank() > 0 && producer.output.layout.has_unit_columns() &&
      !consumer.output.layout.has_unit_columns()) {
    return std::nullopt;
  }

  Instruction result = producer;
  result.epilogue = chain(producer.epilogue, consumer.epilogue, link);
  result.output = consumer.output;
  result.nodes = nodes_of(producer, consumer);
  return result;
}

/// An elementwise producer joins the epilogue that reads it, as when a residual is dequantised.
std::optional<Instruction> inlined(Instruction producer, const Instruction& consumer) {
  const StorageId link = producer.output.storage;
  if (!producer.is<Map>() || consumer.epilogue.expression[0].fn != Fn::result ||
      std::ranges::count(consumer.inputs, link, &View::storage) > 0)
    return std::nullopt;
  const auto translation = Translation::between(
      std::ranges::find(consumer.epilogue.operands, link, &View::storage)->layout, producer.output.layout);
  // A tiled kernel that gathers its columns loses more than the separate copy costs.
  const auto translate = [&](View& view) {
    return translation && translation->apply(view) &&
           (view.rank() == 0 || view.layout.stride(-1) == 0 || view.layout.has_unit_columns());
  };
  if (!std::ranges::all_of(producer.epilogue.operands, translate)) return std::nullopt;

  Instruction result = consumer;
  const Epilogue first_term{{consumer.epilogue.expression[0]}, {}};  // The primitive's result stays first.
  result.epilogue = chain(chain(first_term, producer.epilogue, link), consumer.epilogue, link);
  result.nodes = nodes_of(consumer, producer);
  return result;
}

std::optional<Instruction> merged(const Instruction& producer, const Instruction& consumer) {
  if (consumer.device != producer.device ||
      std::ranges::count(consumer.epilogue.operands, producer.output.storage, &View::storage) != 1)
    return std::nullopt;
  std::optional<Instruction> result =
      consumer.is<Map>() ? appended(producer, consumer) : inlined(producer, consumer);
  if (result && result->epilogue.expression.size() > (result->is<Map>() ? most_terms_of_a_map : most_terms))
    result.reset();
  return result;
}

}  // namespace

std::vector<int> nodes_of(const Instruction& primitive, const Instruction& other) {
  std::set<int> distinct(primitive.nodes.begin(), primitive.nodes.end());
  distinct.insert(other.nodes.begin(), other.nodes.end());
  std::vector<int> nodes(distinct.begin(), distinct.end());
  if (!primitive.nodes.empty())
    std::ranges::stable_partition(nodes, [&](int node) { return node == primitive.nodes[0]; });
  return nodes;
}

// Going backwards merges a value's readers first, so the x of x * sigmoid(x) has one reader by its turn.
void fuse(Function& function, const Refusal& refusal) {
  std::vector<Instruction>& instructions = function.instructions;
  Uses uses(function);
  for (int position = static_cast<int>(instructions.size()) - 1; position >= 0; --position) {
    const Instruction& producer = instructions[position];
    const StorageId link = producer.output.storage;
    if (!uses.is_private(link)) continue;
    const int reader = *uses.readers[link].begin();
    std::optional<Instruction> fused = merged(producer, instructions[reader]);
    if (!fused || refusal(*fused, fused->device)) continue;

    for (const View& view : producer.reads()) {
      uses.readers[view.storage].erase(position);
      uses.readers[view.storage].insert(reader);
    }
    instructions[reader] = std::move(*fused);
  }
  remove_dead_code(function);
}

}  // namespace anygpu::detail
