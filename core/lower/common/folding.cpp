#include "lower/common/folding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace anygpu::detail {
namespace {

constexpr Index most_elements_folded_at_once = 4096;
/// A loop may fold its own results again without end.
constexpr int longest_deferred_chain = 32;

template <class Change>
void for_each_read(Instruction& instruction, Change change) {
  std::ranges::for_each(instruction.inputs, change);
  std::ranges::for_each(instruction.epilogue.operands, change);
}

/// Storage 0 of its function is the result, and all the others are constants.
class DeferredFold final : public Recipe {
 public:
  DeferredFold(Function function, Evaluator evaluate, int depth)
      : function_(std::move(function)), evaluate_(std::move(evaluate)), depth_(depth) {}

  static const DeferredFold* of(const Storage& storage) {
    return storage.constant ? dynamic_cast<const DeferredFold*>(storage.constant->recipe.get()) : nullptr;
  }

  int depth() const { return depth_; }

  /// The whole chain runs as one function, so its steps fuse and leave nothing behind.
  SharedBytes compute() const override {
    Function whole;
    std::map<const DeferredFold*, StorageId> results;
    whole.outputs = {append_to(whole, results)};
    return evaluate_(std::move(whole))->data;
  }

 private:
  StorageId append_to(Function& whole, std::map<const DeferredFold*, StorageId>& results) const {
    if (const auto known = results.find(this); known != results.end()) return known->second;
    std::vector<StorageId> ids;
    for (const Storage& storage : function_.storages) {
      const DeferredFold* earlier = of(storage);
      if (!earlier) whole.storages.push_back(storage);
      ids.push_back(earlier ? earlier->append_to(whole, results)
                            : static_cast<StorageId>(whole.storages.size()) - 1);
    }
    for (Instruction instruction : function_.instructions) {
      for_each_read(instruction, [&](View& view) { view.storage = ids[view.storage]; });
      instruction.output.storage = ids[0];
      whole.instructions.push_back(std::move(instruction));
    }
    return results[this] = ids[0];
  }

  Function function_;
  Evaluator evaluate_;
  int depth_;
};

Digest recipe_key(const Function& function) {
  std::string text(name_of(function.storages[0].form));
  for (const Instruction& instruction : function.instructions)
    text +=
        describe(instruction, [&](StorageId read) { return function.storages[read].constant->key.hex(); });
  return digest_of(std::as_bytes(std::span(text)));
}

}  // namespace

ConstantPtr fold(std::vector<Instruction> writers, const Function& owner, const Evaluator& evaluate) {
  const Storage result = owner.storages[writers.at(0).output.storage];
  Function small{.storages = {result}, .outputs = {0}};
  int depth = 0;
  bool reads_much = false;
  for (Instruction& writer : writers) {
    for_each_read(writer, [&](View& view) {
      const Storage& storage = small.storages.emplace_back(owner.storages[view.storage]);
      view.storage = static_cast<StorageId>(small.storages.size()) - 1;
      reads_much |= storage.count > most_elements_folded_at_once;
      if (const DeferredFold* earlier = DeferredFold::of(storage)) depth = std::max(depth, earlier->depth());
    });
    writer.output.storage = 0;
  }
  small.instructions = std::move(writers);
  if ((!reads_much && depth == 0) || depth == longest_deferred_chain ||
      !std::ranges::all_of(small.instructions, is_describable))
    return evaluate(std::move(small));
  const Digest key = recipe_key(small);
  return std::make_shared<const Constant>(
      Constant{.type = result.form,
               .shape = {result.count},
               .form = result.form,
               .key = key,
               .recipe = std::make_shared<DeferredFold>(std::move(small), evaluate, depth + 1)});
}

}  // namespace anygpu::detail
