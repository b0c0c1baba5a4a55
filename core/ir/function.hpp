#pragma once

#include <cstddef>
#include <vector>

#include "base/constant.hpp"
#include "ir/expression.hpp"
#include "ir/layout.hpp"
#include "ir/primitives.hpp"

namespace anygpu::detail {

using StorageId = int;

/// One strided copy out of a constant.
struct Region {
  Layout from;
  Layout to;
};

/// The filters of a Winograd convolution, [3, 3, C, O], in a constant.
struct WinogradFilters {
  Layout layout;
  Index tile;
};

/// A flat array. Each element is written once, before anything reads the array.
struct Storage {
  /// A storage type, unless the selector has narrowed float32 to float16, or packed weights into int8.
  DataType type;
  Index count = 0;
  ConstantPtr constant;
  /// If not empty, the array is zeros overlaid with these regions of `constant`, and is made at upload.
  std::vector<Region> packing;
  /// If set, the regions come from the transform of these: [place in the tile, C, O].
  std::optional<WinogradFilters> filters;
  /// Known of some int32 arrays: adding it brings every element into the range of int8.
  std::optional<int> byte_shift;

  std::size_t bytes() const { return count * size_of(type); }
};

/// A tensor: a storage seen through a layout.
struct View {
  StorageId storage = -1;
  DataType type = DataType::float32;  ///< The logical type.
  Layout layout;

  bool operator==(const View&) const = default;

  const Shape& shape() const { return layout.shape; }
  Index rank() const { return layout.rank(); }
  Index count() const { return layout.count(); }
  Index size(Index axis) const { return layout.size(axis); }
  View with_type(DataType other) const { return {storage, other, layout}; }
  View with(Layout other) const { return {storage, type, std::move(other)}; }
};

/// The elementwise work between a primitive's result and the store. Operands have the output's shape.
struct Epilogue {
  Expression expression;
  std::vector<View> operands;

  /// Stores the primitive's result as it is.
  static Epilogue of_result(DataType type);
  static Epilogue of_operand(const View& operand);

  /// Adds a term, or finds the same one there already, and returns its position.
  int add(const Term& term);
  int add_operand(const View& operand);
  /// The epilogue whose value is this term's, without all that it does not need.
  Epilogue only(int position) const;
};

struct Instruction {
  Primitive primitive;
  std::vector<View> inputs;
  Epilogue epilogue;
  View output;
  std::vector<int> nodes;  ///< The graph nodes that it computes.
  int device = 0;          ///< A position in the order of preference.

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(primitive);
  }
  /// The node to name in a message, or -1.
  int first_node() const { return nodes.empty() ? -1 : nodes[0]; }
  /// The inputs, then the epilogue's operands.
  std::vector<View> reads() const;
};

/// Whether a MatMul, Conv or Depthwise may use 16-bit multiplications.
inline bool has_int16_inputs(const Instruction& instruction) {
  return instruction.inputs.size() >= 2 && instruction.inputs[0].type == DataType::int16 &&
         instruction.inputs[1].type == DataType::int16;
}

Instruction copy_instruction(const View& from, const View& to);

/// Straight-line code over tensors of known shapes.
struct Function {
  std::vector<Storage> storages;
  std::vector<Instruction> instructions;
  std::vector<StorageId> inputs;
  std::vector<StorageId> outputs;

  /// A new storage just large enough for `layout`, which has no negative stride.
  View allocate(DataType type, const Layout& layout);
  View add_constant(const ConstantPtr& constant);
  /// What the view's elements are in memory.
  DataType element_type(const View& view) const {
    return storages[view.storage].type == DataType::float16 ? DataType::float16 : storage_type(view.type);
  }
  bool is_constant(const View& view) const { return storages[view.storage].constant != nullptr; }
};

}  // namespace anygpu::detail
