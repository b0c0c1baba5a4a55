#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "anygpu/types/metadata.hpp"
#include "anygpu/types/port.hpp"
#include "base/constant.hpp"
#include "base/encoding.hpp"

namespace anygpu::detail {

using ValueId = int;
/// An optional input or output that is left out.
inline constexpr ValueId no_value = -1;

/// The newest ONNX operator set whose meanings the lowerings follow.
inline constexpr int newest_opset = 29;

/// A node that no file holds. It gives a new uint32 each time, which makes random ops draw new numbers.
inline constexpr std::string_view nonce_kind = "anygpu.Nonce";

/// Another such node, which `multiply_in_integers` makes.
inline constexpr std::string_view qdq_kind = "anygpu.QdqMatMulOrConv";

/// What `recognize_rotations` makes of a rotary embedding that is spelled out.
inline constexpr std::string_view rotation_kind = "anygpu.RotateHalves";

/// These take the bytes of a GGUF matrix. One picks its rows, and the other multiplies by its transpose.
inline constexpr std::string_view gguf_lookup_kind = "anygpu.GgufLookup";
inline constexpr std::string_view gguf_product_kind = "anygpu.GgufProduct";

struct Model;

/// The body of an If or a Loop. The values that it takes from outside are its last inputs, and its node lists
/// them after its own.
struct Subgraph {
  std::shared_ptr<const Model> model;
  std::size_t first_capture = 0;  ///< Among the node's inputs.
  std::size_t captures = 0;

  bool operator==(const Subgraph&) const = default;
};

/// std::monostate stands for a kind of attribute that no op takes.
using Attribute = std::variant<std::monostate, Index, float, std::string, Shape, std::vector<float>,
                               ConstantPtr, std::vector<std::string>, Subgraph>;

using Attributes = std::map<std::string, Attribute, std::less<>>;

/// One op. A plain kind has ONNX's name and meaning; the others start with their family, as in "armnn.Pad".
struct Node {
  std::string kind;
  Attributes attributes;
  std::string name;
  int opset = newest_opset;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::size_t implicit_inputs = 0;  ///< How many of the last inputs the file does not list, such as captures.

  std::string spelling;                             ///< The file's own name for the kind, if it has another.
  std::vector<Quantization> quantizations;          ///< Of the first inputs.
  std::vector<Encoding> results;                    ///< Of the first outputs, which are cast to these types.
  std::vector<std::optional<Shape>> result_shapes;  ///< What they must be. A size below 0 is open.
  bool single_rounding = false;

  const std::string& shown_kind() const { return spelling.empty() ? kind : spelling; }
  std::size_t listed_inputs() const { return inputs.size() - implicit_inputs; }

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

  /// Throws ModelError if absent.
  template <class T>
  const T& required(std::string_view attribute) const {
    const T* value = find<T>(attribute);
    if (!value) fail_missing(attribute);
    return *value;
  }

  /// For messages: "node 'stem' (Conv)".
  std::string label() const;

 private:
  [[noreturn]] static void fail_missing(std::string_view attribute);
  [[noreturn]] void fail_attribute_type(std::string_view attribute, const Attribute& expected) const;
};

/// What a model keeps from run to run without a port for it: a decoder's keys or values, or a variable.
struct OwnCache {
  Port port;
  ValueId past;
  ValueId present;
  ConstantPtr initial = {};  ///< It broadcasts to the port's shape. Null for zeros.
};

/// A weight that a feed may replace.
struct Overridable {
  Port port;
  ValueId value;
};

/// A graph of ops, in an order in which each value is made before it is used.
struct Model {
  std::vector<Node> nodes;
  std::vector<ConstantPtr> constants;  ///< One for each value; null for those that are computed.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<ValueId> input_values;
  std::vector<ValueId> output_values;
  std::map<ValueId, Encoding> quantized;  ///< What Graph must remember for the nodes that it adds later.
  std::set<std::string, std::less<>> optional_ports;
  std::vector<Overridable> overridable;
  std::vector<OwnCache> own_caches;
  bool has_resource_variables = false;
  /// What the file needs and anygpu lacks, beside ops and attributes. Each has the first place that needs it.
  std::map<std::string, std::string> shortcomings;
  std::vector<std::string> warnings;    ///< For each session to pass on.
  std::optional<Index> context_length;  ///< The most tokens that the file says its decoder takes.
  std::function<Metadata()> read_metadata = [] { return Metadata(); };

  ValueId add_value(ConstantPtr constant = nullptr);
  /// For each value, how many node inputs and graph outputs refer to it.
  std::vector<int> use_counts() const;
  /// For each value, the position of the last node that takes it. An output's is past all the nodes.
  std::vector<std::size_t> last_uses() const;
  /// For each value, the position of the node that makes it, or -1.
  std::vector<int> producers() const;
  /// Drops the nodes that no output depends on, and the constants that only they used.
  void remove_unused();
};

}  // namespace anygpu::detail
