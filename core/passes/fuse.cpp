#include <algorithm>
#include <set>

#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

/// Longer epilogues save little more traffic, and they are unrolled into every tile, which slows the
/// compiler.
constexpr std::size_t most_terms = 40;

/// Restates the consumer's layouts over the producer's axes, matching elements by their place in memory.
class Translation {
 public:
  /// Empty unless the consumer reads each element that the producer writes exactly once.
  static std::optional<Translation> between(const Layout& written, const Layout& read) {
    const Shape written_order = written.memory_order();
    const Shape read_order = read.memory_order();
    const Layout written_walk = written.permuted(written_order);
    if (!written_walk.is_row_major() || written_walk.coalesced() != read.permuted(read_order).coalesced()) {
      return std::nullopt;
    }
    return Translation{read_order, written_walk.shape, inverse_order(written_order)};
  }

  /// False if no strides can say it.
  bool apply(View& view) const {
    const std::optional<Layout> layout = view.layout.permuted(read_order).reshaped(written_shape);
    if (layout) view.layout = layout->permuted(restore_order);
    return layout.has_value();
  }

  Shape read_order;
  Shape written_shape;
  Shape restore_order;
};

/// Appends `second` to `first`. Where `second` reads `link`, it gets the value of `first`.
Epilogue chain(Epilogue first, const Epilogue& second, StorageId link) {
  const int linked = static_cast<int>(first.expression.size()) - 1;
  std::vector<int> positions;
  for (Term term : second.expression) {
    if (term.fn == Fn::operand) {
      const View& operand = second.operands[term.args[0]];
      positions.push_back(operand.storage == link ? linked : first.add_operand(operand));
      continue;
    }
    for (int i = 0; i < info_of(term.fn).arity; ++i) term.args[i] = positions[term.args[i]];
    positions.push_back(first.add(term));
  }
  first.expression.resize(positions.back() + 1);
  return first;
}

std::optional<Instruction> merged(const Instruction& producer, Instruction consumer) {
  const StorageId link = producer.output.storage;
  std::vector<View>& operands = consumer.epilogue.operands;
  if (!consumer.is<Map>() || producer.is<Scatter>() || consumer.device != producer.device ||
      std::ranges::count(operands, link, &View::storage) != 1) {
    return std::nullopt;
  }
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
  std::set<int> nodes(producer.nodes.begin(), producer.nodes.end());
  nodes.insert(consumer.nodes.begin(), consumer.nodes.end());
  result.nodes.assign(nodes.begin(), nodes.end());
  // The primitive's own node stays first, since reports name the instruction after it.
  if (!producer.nodes.empty())
    std::ranges::stable_partition(result.nodes, [&](int node) { return node == producer.nodes[0]; });
  return result.epilogue.expression.size() <= most_terms ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace

// Going backwards merges a value's readers first, so the x of x * sigmoid(x) has one reader by its turn.
void fuse(Function& function, const Refusal& refusal) {
  std::vector<Instruction>& instructions = function.instructions;
  Uses uses(function);
  for (int position = static_cast<int>(instructions.size()) - 1; position >= 0; --position) {
    const Instruction& producer = instructions[position];
    const StorageId link = producer.output.storage;
    if (uses.writers[link].size() != 1 || uses.readers[link].size() != 1 || uses.is_output[link]) continue;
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
