#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "lower/common/folding.hpp"

namespace anygpu::detail {

class Builder;
class Caches;

/// A tensor while a node is lowered: a view that knows where to emit the work done on it.
struct Value : View {
  Builder* builder = nullptr;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the same, but it keeps the builder.
  Value with(Layout other) const { return {View::with(std::move(other)), builder}; }
};

/// What a run gave back where the lowering of a node paused.
struct Resumption {
  Index number = 0;
  std::vector<Value> values;
};

/// Appends instructions to a function. Work on constants is done at once and leaves no instruction.
class Builder {
 public:
  struct Piece {
    Value source;
    Layout destination;
  };

  explicit Builder(Evaluator evaluate) : evaluate_(std::move(evaluate)) {}

  Function& function() { return function_; }
  /// The graph node that the next instructions belong to.
  int node() const { return node_; }
  void set_node(int node) { node_ = node; }

  /// For the current node's pauses so far, in order.
  void set_resumptions(std::deque<Resumption> resumptions) { resumptions_ = std::move(resumptions); }
  /// Empty if the node has not got past this pause yet.
  std::optional<Resumption> next_resumption();

  /// Null unless the run keeps a state's caches in place.
  Caches* caches() const { return caches_; }
  void set_caches(Caches* caches) { caches_ = caches; }

  /// Grows with each instruction that may round, as opposed to moving elements.
  int computations() const { return computations_; }

  Value input(DataType type, const Shape& shape);
  Value constant(const ConstantPtr& constant);
  Value scalar(double value, DataType type);
  Value integers(const Shape& values);

  Value emit(const Primitive& primitive, std::vector<View> inputs, DataType type, const Layout& layout);
  /// One scalar function of operands that broadcast against each other.
  Value map(Fn fn, const std::vector<Value>& operands, DataType type);
  /// A new tensor made of pieces that cover it exactly. It keeps a narrow form that they all have.
  Value assemble(DataType type, const Layout& layout, const std::vector<Piece>& pieces);
  /// A copy in a form that holds its values, with no zero point.
  Value copy(const View& source, const Layout& layout, DataType form);

  /// Adds an instruction that writes to a cache.
  void append(Instruction instruction);

  /// Stores a value as narrowly as its type allows, if it is a whole array. In the middle of an op, a value
  /// may have more digits than its type, or lie outside its range. This one must not.
  void narrow(const Value& value);

  bool is_constant(const Value& value) const { return function_.is_constant(value); }

  /// The elements of a value that depends only on constants, in row-major order.
  template <class T>
  std::vector<T> elements(const Value& value) const {
    const ConstantPtr array = contents_of(value);
    std::vector<T> result(value.count());
    for (Index i = 0; i < std::ssize(result); ++i) {
      result[i] = array->at<T>(value.layout.offset_of(i)) - value.zero_point;
    }
    return result;
  }

 private:
  ConstantPtr contents_of(const Value& value) const;
  bool is_literal(const View& operand) const;
  std::optional<View> narrow_source_of(const std::vector<Piece>& pieces) const;
  void keep_form(const View& source, const View& result);
  int add_leaf(Epilogue& epilogue, const View& operand) const;
  Value commit(const View& output, std::vector<Instruction> writers);
  bool is_worth_folding(const View& output, const std::vector<Instruction>& writers) const;

  Evaluator evaluate_;
  Function function_;
  Caches* caches_ = nullptr;
  std::deque<Resumption> resumptions_;
  int node_ = -1;
  int computations_ = 0;
};

}  // namespace anygpu::detail
