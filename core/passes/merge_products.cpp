// Which products are merged must not follow from the input's shape, or a session with several shapes would
// hold their weights both apart and joined. So a result that cannot be read in place is copied.

#include <algorithm>
#include <map>

#include "passes/joined_columns.hpp"
#include "passes/passes.hpp"

namespace anygpu::detail {
namespace {

/// A product with more weights than this gains little from company, and joining them takes memory.
constexpr Index most_joined_weights = Index{1} << 25;
/// Bounds both a group and the number of groups that a product is tried with, so that planning stays linear.
constexpr std::size_t most_siblings = 64;
/// Each product's columns must start at a whole vector.
constexpr Index column_alignment = 4;

/// The positions of products that can be one.
using Siblings = std::vector<int>;

/// Restates a layout over dense rows of `width` for the same rows at a larger pitch. Empty if one of its axes
/// runs on from a row into the next.
std::optional<Layout> at_pitch(const Layout& layout, Index width, Index pitch) {
  Layout result = layout;
  Layout within_row = layout;
  within_row.offset = layout.offset % width;
  result.offset = layout.offset / width * pitch + within_row.offset;
  for (Index axis = 0; axis < layout.rank(); ++axis) {
    if (layout.stride(axis) % width != 0) continue;
    result.strides[axis] = layout.stride(axis) / width * pitch;
    within_row.strides[axis] = 0;
  }
  const auto [low, high] = within_row.extent();
  return low >= 0 && high <= width ? std::optional(result) : std::nullopt;
}

class ProductMerger {
 public:
  ProductMerger(Function& function, const Refusal& refusal)
      : function_(function), instructions_(function.instructions), uses_(function), refusal_(refusal) {}

  void merge_all() {
    for (const Siblings& siblings : without_shared_weights(find_siblings())) merge(siblings);
    if (replacements_.empty()) return;
    std::vector<Instruction> result;
    for (int position = 0; position < std::ssize(instructions_); ++position) {
      const auto replaced = replacements_.find(position);
      if (replaced == replacements_.end()) {
        result.push_back(std::move(instructions_[position]));
      } else {
        std::ranges::move(replaced->second, std::back_inserter(result));
      }
    }
    instructions_ = std::move(result);
  }

 private:
  bool is_joinable(const View& view) const { return can_join_columns(view, view, function_); }

  bool may_merge(const Instruction& product) const {
    if (!product.is<MatMul>() || product.output.rank() != 2) return false;
    const View& weights = product.inputs[1];
    const StorageId result = product.output.storage;
    const auto is_per_column = [&](const View& view) {
      return is_joinable(view) && (view.size(0) == 1 || view.layout.stride(0) == 0);
    };
    return is_joinable(weights) && weights.count() > 0 && weights.size(1) % column_alignment == 0 &&
           std::ranges::all_of(product.epilogue.operands, is_per_column) &&
           compute_type(product.output.type) == DataType::float32 &&
           (!uses_.is_output[result] || uses_.writers[result].size() != 1);
  }

  bool are_alike(const Instruction& a, const Instruction& b) const {
    const auto can_join = [&](const View& x, const View& y) { return can_join_columns(x, y, function_); };
    return a.device == b.device && a.inputs[0] == b.inputs[0] &&
           a.epilogue.expression == b.epilogue.expression && can_join(a.inputs[1], b.inputs[1]) &&
           std::ranges::equal(a.epilogue.operands, b.epilogue.operands, can_join);
  }

  std::vector<Siblings> find_siblings() const {
    std::vector<Siblings> all;
    std::map<std::pair<StorageId, Index>, std::vector<std::size_t>> by_left;
    for (int position = 0; position < std::ssize(instructions_); ++position) {
      const Instruction& product = instructions_[position];
      if (!may_merge(product)) continue;
      const auto has_room = [&](std::size_t index) {
        if (all[index].size() == most_siblings) return false;
        Index weights = product.inputs[1].count();
        for (const int sibling : all[index]) weights += instructions_[sibling].inputs[1].count();
        return weights <= most_joined_weights && are_alike(instructions_[all[index][0]], product);
      };
      std::vector<std::size_t>& known = by_left[{product.inputs[0].storage, product.inputs[0].layout.offset}];
      if (const auto found = std::ranges::find_if(known, has_room); found != known.end()) {
        all[*found].push_back(position);
      } else {
        if (known.size() == most_siblings) known.erase(known.begin());
        known.push_back(all.size());
        all.push_back({position});
      }
    }
    std::erase_if(all, [](const Siblings& siblings) { return siblings.size() < 2; });
    return all;
  }

  std::string weights_key(int position) const {
    const View& weights = instructions_[position].inputs[1];
    return function_.storages[weights.storage].constant->key.hex() + weights.layout.key();
  }

  /// Weights that are also multiplied alone, or in other company, would be held twice.
  std::vector<Siblings> without_shared_weights(std::vector<Siblings> all) const {
    if (all.empty()) return all;
    std::map<std::string, int> uses_of_weights;
    for (int position = 0; position < std::ssize(instructions_); ++position) {
      const Instruction& product = instructions_[position];
      if (product.is<MatMul>() && function_.is_constant(product.inputs[1]))
        ++uses_of_weights[weights_key(position)];
    }
    const auto keys_of = [&](const Siblings& siblings) {
      std::vector<std::string> keys;
      for (const int position : siblings) keys.push_back(weights_key(position));
      return keys;
    };
    std::map<std::vector<std::string>, int> uses_together;
    for (const Siblings& siblings : all) ++uses_together[keys_of(siblings)];
    std::erase_if(all, [&](const Siblings& siblings) {
      const std::vector<std::string> keys = keys_of(siblings);
      return std::ranges::any_of(
          keys, [&](const std::string& key) { return uses_of_weights[key] != uses_together[keys]; });
    });
    return all;
  }

  /// `matrix_of` picks a constant of each sibling.
  template <class Pick>
  View add_joined(const Siblings& siblings, Pick matrix_of) {
    std::vector<View> matrices;
    for (const int position : siblings) matrices.push_back(matrix_of(instructions_[position]));
    return add_joined_columns(matrices, function_);
  }

  Instruction joined_product(const Siblings& siblings) {
    Instruction product = instructions_[siblings[0]];
    product.inputs[1] = add_joined(siblings, [](const Instruction& each) { return each.inputs[1]; });
    const Shape shape{product.output.size(0), product.inputs[1].size(1)};
    for (std::size_t i = 0; i < product.epilogue.operands.size(); ++i) {
      const View row = add_joined(siblings, [&](const Instruction& each) {
        const View& operand = each.epilogue.operands[i];
        return operand.with({{1, operand.size(1)}, {0, operand.layout.stride(1)}, operand.layout.offset});
      });
      product.epilogue.operands[i] = row.with(row.layout.broadcast_to(shape));
    }
    const DataType form = function_.form_of(product.output);
    bool is_one_form = true;
    for (const int position : siblings) {
      product.nodes = nodes_of(product, instructions_[position]);
      is_one_form &= function_.form_of(instructions_[position].output) == form;
    }
    product.output = function_.allocate(product.output.type, Layout::row_major(shape));
    if (is_one_form) function_.storages[product.output.storage].form = form;
    return product;
  }

  /// Makes all that read `old` read `columns` instead. False, with nothing changed, if one of them cannot.
  bool redirect_readers(const View& old, const View& columns) {
    const Index width = old.size(1);
    if (uses_.writers[old.storage].size() != 1 || !old.layout.is_row_major() || old.layout.offset != 0)
      return false;
    bool can_all = true;
    const auto redirect = [&](View& view) {
      if (view.storage != old.storage) return;
      const std::optional<Layout> layout = at_pitch(view.layout, width, columns.layout.stride(0));
      can_all &= layout && compute_type(view.type) == DataType::float32;
      if (!layout) return;
      view.storage = columns.storage;
      view.layout = {layout->shape, layout->strides, layout->offset + columns.layout.offset};
    };
    std::map<int, Instruction> redirected;
    for (const int position : uses_.readers[old.storage]) {
      Instruction& reader = redirected[position] = instructions_[position];
      std::ranges::for_each(reader.inputs, redirect);
      std::ranges::for_each(reader.epilogue.operands, redirect);
      if (!can_all || refusal_(reader, reader.device)) return false;
    }
    for (auto& [position, reader] : redirected) instructions_[position] = std::move(reader);
    return true;
  }

  /// Any reader of a sibling comes after the first of them, so the groups that it belongs to are still to be
  /// merged.
  void merge(const Siblings& siblings) {
    const Instruction product = joined_product(siblings);
    if (refusal_(product, product.device)) return;
    replacements_[siblings[0]] = {product};
    for (Index first = 0; const int position : siblings) {
      const Instruction& sibling = instructions_[position];
      const View columns =
          product.output.with(product.output.layout.sliced(1, first, sibling.output.size(1)));
      first += columns.size(1);
      std::vector<Instruction>& replacement = replacements_[position];
      if (redirect_readers(sibling.output, columns)) continue;
      Instruction& copy = replacement.emplace_back(copy_instruction(columns, sibling.output));
      copy.nodes = sibling.nodes;
      copy.device = sibling.device;
    }
  }

  Function& function_;
  std::vector<Instruction>& instructions_;
  const Uses uses_;
  const Refusal& refusal_;
  std::map<int, std::vector<Instruction>> replacements_;  ///< By position.
};

}  // namespace

void merge_sibling_products(Function& function, const Refusal& refusal) {
  ProductMerger(function, refusal).merge_all();
}

}  // namespace anygpu::detail
