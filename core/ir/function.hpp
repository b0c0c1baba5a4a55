#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "base/constant.hpp"
#include "ir/expression.hpp"
#include "ir/layout.hpp"
#include "ir/panels.hpp"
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

/// A matrix of a constant, to be packed as panels of words.
struct WordPacking {
  Layout matrix;  ///< [batch..., taps..., K of a tap, N]
  Index batch_axes;
  Index width;
  Panels panels;
  int code_shift;  ///< Added to each code and zero point, to give it the panels' sign.
};

/// A flat array. In a run, each element is written at most once, before anything reads the array.
struct Storage {
  DataType form;  ///< base/form.hpp explains forms. A constant is converted to this one at upload.
  Index count = 0;
  ConstantPtr constant;
  /// If not empty, the array is zeros overlaid with these regions of `constant`, and is made at upload.
  std::vector<Region> packing;
  /// If set, the regions come from the transform of these: [place in the tile, C, O].
  std::optional<WinogradFilters> filters;
  std::shared_ptr<const WordPacking> words;  ///< In place of the regions.

  std::size_t bytes() const { return bytes_for(form, count); }
};

/// A tensor: a storage seen through a layout.
struct View {
  StorageId storage = -1;
  DataType type = DataType::float32;  ///< The logical type.
  Layout layout;
  /// Is taken off each stored integer. In an instruction, only the inputs of a product of bytes and the image
  /// of a Depthwise may have one.
  int zero_point = 0;

  bool operator==(const View&) const = default;

  const Shape& shape() const { return layout.shape; }
  Index rank() const { return layout.rank(); }
  Index count() const { return layout.count(); }
  Index size(Index axis) const { return layout.size(axis); }
  View with_type(DataType other) const { return {storage, other, layout, zero_point}; }
  View with(Layout other) const { return {storage, type, std::move(other), zero_point}; }
  /// With its last two axes swapped.
  View transposed() const { return with(layout.moved(-1, -2)); }
  /// The stored integers themselves.
  View uncentered() const { return {storage, type, layout}; }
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
  int add_literal(float value);
  /// A function of earlier terms, with the type of the last.
  int apply(Fn fn, std::initializer_list<int> args);
  /// The position of the expression's value.
  int last() const { return static_cast<int>(expression.size()) - 1; }
  /// Adds the terms of `other`, and returns the position of its value. `position_of` gives the term that
  /// stands for each of its operands, and `result` is the one for its primitive's result.
  int append(const Epilogue& other, const std::function<int(const View&)>& position_of, int result = 0);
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

  // The selector sets these.
  Panels panels = {};
  bool has_f16_factors = false;  ///< A product may round both its inputs to float16.
  std::vector<DataType> forms =
      {};  ///< For a device that takes primitives: of the reads, then of the output.
  std::vector<Instruction> companions = {};  ///< Independent Rotates that share this one's launch.

  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(primitive);
  }
  /// Its output is written at places that its inputs decide, so it can have no epilogue.
  bool writes_in_place() const { return is<Scatter>() || is<Find>() || is<Suppress>(); }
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

/// Whether `describe` says all that it computes.
bool is_describable(const Instruction& instruction);
/// Equal for instructions that compute the same. `contents_of` names what a storage that it reads holds.
std::string describe(const Instruction& instruction,
                     const std::function<std::string(StorageId)>& contents_of);

/// The scoring of an Attention, with its operands.
Epilogue scoring_of(const Instruction& attention);

Instruction copy_instruction(const View& from, const View& to);

/// Straight-line code over tensors of known shapes.
struct Function {
  std::vector<Storage> storages;
  std::vector<Instruction> instructions;
  std::vector<StorageId> inputs;
  std::vector<StorageId> outputs;
  std::vector<StorageId> caches = {};  ///< The inputs that it appends to. Nothing reads one before that.

  /// A new storage just large enough for `layout`, which has no negative stride. Its form is the compute
  /// type.
  View allocate(DataType type, const Layout& layout);
  View add_constant(const ConstantPtr& constant);
  /// What the view's elements are in memory. A uint32 view sees the words of any array.
  DataType form_of(const View& view) const {
    const DataType form = storages[view.storage].form;
    return is_narrow(form) && view.type != DataType::uint32 ? form : compute_type(view.type);
  }
  /// Null unless the view is of a constant in the blocked form whose codes a kernel can decode.
  const Blocks* blocks_of(const View& view) const;
  /// Whether a MatMul or a Conv of these inputs multiplies bytes by constant bytes.
  bool is_byte_product(const std::vector<View>& operands) const;
  bool is_constant(const View& view) const { return storages[view.storage].constant != nullptr; }
};

}  // namespace anygpu::detail
