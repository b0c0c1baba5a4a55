#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "anygpu/graph.hpp"
#include "base/constant.hpp"

namespace anygpu::detail {

using ValueId = int;
/// An optional input or output that is left out.
inline constexpr ValueId no_value = -1;

/// The newest ONNX operator set whose meanings the lowerings follow.
inline constexpr int newest_opset = 26;

/// std::monostate stands for a kind of attribute that no op takes.
using Attribute =
    std::variant<std::monostate, Index, float, std::string, Shape, std::vector<float>, ConstantPtr>;

/// One op. Every file format maps onto one op set, which has ONNX's names and meanings.
struct Node {
  std::string kind;
  std::map<std::string, Attribute, std::less<>> attributes;
  std::string name;
  int opset = newest_opset;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  /// Null if absent. Throws ModelError if it has another type.
  template <class T>
  const T* find(std::string_view attribute) const {
    const auto entry = attributes.find(attribute);
    if (entry == attributes.end()) return nullptr;
    if (!std::holds_alternative<T>(entry->second)) fail_attribute_type(attribute, Attribute(T{}));
    return &std::get<T>(entry->second);
  }

  template <class T>
  T get(std::string_view attribute, const T& fallback) const {
    const T* value = find<T>(attribute);
    return value ? *value : fallback;
  }

  /// For messages: "node 'stem' (Conv)".
  std::string label() const;

 private:
  [[noreturn]] void fail_attribute_type(std::string_view attribute, const Attribute& expected) const;
};

/// A graph of ops, in an order in which each value is made before it is used.
struct Model {
  std::vector<Node> nodes;
  std::vector<ConstantPtr> constants;  ///< One for each value; null for those that are computed.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<ValueId> input_values;
  std::vector<ValueId> output_values;

  ValueId add_value(ConstantPtr constant = nullptr);
  /// For each value, how many node inputs and graph outputs refer to it.
  std::vector<int> use_counts() const;
  /// For each value, the position of the node that makes it, or -1.
  std::vector<int> producers() const;
  /// Drops the nodes that no output depends on, and the constants that only they used.
  void remove_unused();
};

}  // namespace anygpu::detail
