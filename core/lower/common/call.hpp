#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.hpp"
#include "lower/common/builder.hpp"

namespace anygpu::detail {

/// This also limits the integers that shapes are computed from, so that multiplying two cannot overflow.
inline constexpr Index max_axis_size = Index{1} << 31;

/// Throws UnsupportedError past that limit.
void check_magnitudes(const Shape& values, std::string_view what);

/// Thrown, and caught by the segment's lowering, when a shape depends on an input that only a run can give.
struct ValuesNeeded {
  ValueId value;
};

/// One of an op's inputs: its position, and the name that the op's specification gives it.
struct Input {
  /// Implicit, for ops whose inputs need no names, such as those of Add or Concat.
  constexpr Input(std::size_t position, std::string_view name = {}) : position(position), name(name) {}

  /// For messages: "input 'pads'", or "input 1" if it has no name.
  std::string label() const;

  std::size_t position;
  std::string_view name;
};

/// One node with its lowered inputs.
class Call {
 public:
  Call(const Node& node, Builder& builder, std::vector<std::optional<Value>> inputs)
      : node_(node), builder_(builder), inputs_(std::move(inputs)) {}

  const Node& node() const { return node_; }
  Builder& builder() const { return builder_; }

  bool has(Input input) const {
    return input.position < node_.listed_inputs() && inputs_[input.position].has_value();
  }
  const Value& operator[](Input input) const;
  std::optional<Value> optional(Input input) const {
    return has(input) ? inputs_[input.position] : std::nullopt;
  }
  std::vector<Value> inputs() const;
  bool wants(std::size_t output) const {
    return output < node_.outputs.size() && node_.outputs[output] != no_value;
  }

  /// An input's type and quantisation.
  Encoding encoding(Input input) const;
  /// Those that the node declares for an output, else those of the first input.
  Encoding result(std::size_t output = 0) const;

  /// An input whose elements the lowering must see.
  const Value& known(Input input) const;
  /// Sizes, axes or counts, which must be within `max_axis_size`.
  Shape integers(Input input) const;
  /// The bounds of a slice. They are clamped to that limit, as anything past the end stands for the end.
  Shape positions(Input input) const;
  /// The one element of a known input.
  double number(Input input) const;
  /// A list that older operator sets give as an attribute and newer ones as an input.
  std::optional<Shape> list(Input input, std::string_view attribute) const;

  Index integer(std::string_view attribute, Index fallback) const { return node_.get(attribute, fallback); }
  float real(std::string_view attribute, float fallback) const { return node_.get(attribute, fallback); }
  bool flag(std::string_view attribute, bool fallback = false) const {
    return integer(attribute, fallback) != 0;
  }
  DataType type(std::string_view attribute, DataType fallback) const;
  /// A string attribute that must be one of `choices`. The first is the default.
  std::string_view choice(std::string_view attribute, std::initializer_list<std::string_view> choices) const;

  template <class T>
  const T& required(std::string_view attribute) const {
    return node_.required<T>(attribute);
  }

 private:
  Shape unchecked_integers(Input input) const;

  const Node& node_;
  Builder& builder_;
  std::vector<std::optional<Value>> inputs_;
};

/// What a lowering returns: usually one Value.
struct Outputs {
  Outputs(Value only) : values{std::move(only)} {}
  Outputs(std::vector<Value> all) : values(std::move(all)) {}

  std::vector<Value> values;
};

}  // namespace anygpu::detail
