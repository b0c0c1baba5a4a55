#include "formats/rten_model.hpp"

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "formats/rten_ops.hpp"
#include "formats/scope.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace {

enum NodeTag : std::uint8_t { operator_node = 1, constant_node, value_node };

flatbuffers::Verifier verifier_for(std::string_view buffer) {
  if (buffer.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    fail<ModelError>("expected a FlatBuffer under 2 GiB, found {} bytes", buffer.size());
  return {reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size(), max_nesting, 8 * max_nodes};
}

// RTen holds both int64 and bool as int32, so casts go around the ops that give or take those.

bool gives_int64_or_bool(std::string_view kind, std::size_t output) {
  static const std::set<std::string_view> first{"And",
                                                "ArgMax",
                                                "ArgMin",
                                                "Equal",
                                                "Greater",
                                                "GreaterOrEqual",
                                                "IsInf",
                                                "IsNaN",
                                                "Less",
                                                "LessOrEqual",
                                                "NonMaxSuppression",
                                                "NonZero",
                                                "Not",
                                                "Or",
                                                "SequenceLength",
                                                "Shape",
                                                "Size",
                                                "Xor"};
  return output == 0 ? first.contains(kind) : kind == "TopK" || kind == "Dropout";
}

bool takes_bool(std::string_view kind, std::size_t input) {
  if (kind == "Loop") return input == 1;
  return kind == "And" || kind == "Or" || kind == "Xor" || kind == "Not" || (kind == "Where" && input == 0);
}

class RtenReader {
 public:
  RtenReader(const SharedBytes& file, std::string_view tensor_data, const FlatTable& graph, Scope& scope)
      : file_(file),
        tensor_data_(tensor_data),
        graph_(graph),
        nodes_(graph.tables(0)),
        scope_(scope),
        model_(scope.model()),
        values_(nodes_.size(), no_value) {}

  /// A loop's body is given an int64 count and a bool, which it expects as int32.
  void read(bool is_loop_body) {
    for (const Index id : ids(graph_, 1)) {
      const bool is_narrowed = is_loop_body && model_.inputs.size() < 2;
      model_.inputs.push_back(port_of(id));
      const ValueId value = model_.input_values.emplace_back(model_.add_value());
      bind(id, is_narrowed ? cast(value, DataType::int32, model_.inputs.back().name) : value);
    }
    for (const Index id : ids(graph_, 3)) {
      if (!is_omitted(id)) bind(id, scope_.look_up(node_at(id).text(0)));
    }
    for (Index id = 0; id < std::ssize(nodes_); ++id) {
      if (nodes_[id].scalar<std::uint8_t>(1) == constant_node)
        bind(id, model_.add_value(read_constant(nodes_[id])));
    }
    for (const FlatTable& node : nodes_) {
      if (node.scalar<std::uint8_t>(1) == operator_node) read_operator(node);
    }
    for (const Index id : ids(graph_, 2)) {
      model_.outputs.push_back(port_of(id));
      model_.output_values.push_back(value_of(id));
    }
    if (model_.outputs.empty()) fail<ModelError>("expected a graph with outputs, found none");
  }

 private:
  static Shape ids(const FlatTable& table, int slot) {
    return table.vector<std::int32_t, Index>(slot).value_or(Shape{});
  }

  const FlatTable& node_at(Index id) const {
    if (id < 0 || id >= std::ssize(nodes_))
      fail<ModelError>("expected one of {} nodes, found node {}", nodes_.size(), id);
    return nodes_[id];
  }

  /// Inside a subgraph, the converter writes an omitted operand as a capture with no name.
  bool is_omitted(Index id) const {
    return id < 0 || (node_at(id).text(0).empty() && values_[id] == no_value);
  }

  void bind(Index id, ValueId value) {
    const std::string_view name = node_at(id).text(0);
    values_[id] = value;
    if (!scope_.contains(name)) scope_.alias(name, value);
  }

  ValueId value_of(Index id) const {
    const std::string_view name = node_at(id).text(0);
    if (values_[id] == no_value)
      fail<ModelError>("expected an input, a weight or an earlier node to define '{}', found none", name);
    return values_[id];
  }

  ValueId cast(ValueId value, DataType type, const std::string& owner) {
    model_.nodes.push_back({.kind = "Cast",
                            .attributes = {{"to", to_onnx_type(type)}},
                            .name = owner + "/cast",
                            .inputs = {value},
                            .outputs = {model_.add_value()}});
    return model_.nodes.back().outputs[0];
  }

  Port port_of(Index id) const {
    Port port{std::string(node_at(id).text(0))};
    if (node_at(id).scalar<std::uint8_t>(1) != value_node) return port;
    const FlatTable value = node_at(id).table(2);
    if (const auto type = value.scalar<std::uint8_t>(1)) port.type = rten_type(*type);
    if (!value.bytes(0, 4)) return port;
    std::vector<Dimension>& shape = port.shape.emplace();
    for (const FlatTable& axis : value.tables(0)) {
      const Index size = axis.scalar<std::uint32_t>(0).value_or(0);
      shape.push_back(size == 0 || axis.bytes(1) ? Dimension(std::string(axis.text(1))) : Dimension(size));
    }
    return port;
  }

  ConstantPtr read_constant(const FlatTable& node) const {
    const FlatTable constant = node.table(2);
    const Shape shape = constant.vector<std::uint32_t, Index>(0).value_or(Shape{});
    try {
      if (const auto offset = constant.scalar<std::uint64_t>(4)) {
        const DataType type = rten_type(constant.scalar<std::uint16_t>(3).value_or(0));
        const std::size_t start = std::min<std::uint64_t>(*offset, tensor_data_.size());
        return make_weight(type, shape,
                           file_.part(tensor_data_.substr(start, element_count(shape) * size_of(type))));
      }
      // The union lists float32 before int32, unlike DataType.
      const Index tag = constant.scalar<std::uint8_t>(1).value_or(0);
      if (tag == 0) fail<ModelError>("expected data, found none");
      const DataType type = rten_type(tag <= 2 ? 2 - tag : tag - 1);
      return make_weight(type, shape, file_.part(constant.table(2).bytes(0, size_of(type)).value_or("")));
    } catch (const Error&) {
      rethrow_within(fmt::format("tensor '{}'", node.text(0)));
    }
  }

  void read_subgraph(Node& node, const char* attribute, const FlatTable& graph) const {
    Model body;
    Scope inner(body, &scope_, scope_.depth() + 1);
    RtenReader(file_, tensor_data_, graph, inner).read(node.kind == "Loop");
    node.attributes[attribute] = inner.close(node);
  }

  void read_operator(const FlatTable& entry) {
    const FlatTable op = entry.table(2);
    Node node = rten_operator(op);
    node.name = entry.text(0).empty() ? fmt::format("{}_{}", node.kind, model_.nodes.size()) : entry.text(0);
    try {
      for (const Index id : ids(op, 3)) {
        const ValueId value = is_omitted(id) ? no_value : value_of(id);
        node.inputs.push_back(value != no_value && takes_bool(node.kind, node.inputs.size())
                                  ? cast(value, DataType::boolean, node.name)
                                  : value);
      }
      if (node.kind == "Loop") read_subgraph(node, "body", op.table(2).table(0));
      if (node.kind == "If") {
        read_subgraph(node, "then_branch", op.table(2).table(0));
        read_subgraph(node, "else_branch", op.table(2).table(1));
      }
    } catch (const Error&) {
      rethrow_within(node.label());
    }
    const Shape outputs = ids(op, 4);
    for (const Index id : outputs) node.outputs.push_back(id < 0 ? no_value : model_.add_value());
    model_.nodes.push_back(node);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] < 0) continue;
      bind(outputs[i], gives_int64_or_bool(node.kind, i) ? cast(node.outputs[i], DataType::int32, node.name)
                                                         : node.outputs[i]);
    }
  }

  const SharedBytes& file_;
  std::string_view tensor_data_;
  FlatTable graph_;
  std::vector<FlatTable> nodes_;
  Scope& scope_;
  Model& model_;
  std::vector<ValueId> values_;  ///< By RTen's node id.
};

}  // namespace

bool is_rten(std::string_view bytes) {
  if (bytes.starts_with("RTEN")) return true;
  try {
    flatbuffers::Verifier verifier = verifier_for(bytes);
    return FlatTable(verifier, bytes).scalar<std::int32_t>(0) == 1;
  } catch (const ModelError&) {
    return false;
  }
}

Model read_rten_model(const SharedBytes& file) {
  std::string_view buffer = file.text();
  std::string_view tensor_data;
  if (buffer.starts_with("RTEN")) {
    const std::size_t size = buffer.size();
    if (size < 32) fail<ModelError>("expected an RTen header of 32 bytes, found a file of {}", size);
    const auto word = [&](Index index) { return load_element<std::uint64_t>(file.span().data(), index); };
    if (word(0) >> 32 != 2)
      fail<UnsupportedError>("expected RTen's format version 1 or 2, found {}", word(0) >> 32);
    if (word(1) > size || word(2) > size - word(1) || word(3) > size || word(1) % 8 != 0) {
      fail<ModelError>("expected a whole RTen model, found a truncated or damaged one of {} bytes", size);
    }
    tensor_data = buffer.substr(word(3));
    buffer = buffer.substr(word(1), word(2));
  }
  flatbuffers::Verifier verifier = verifier_for(buffer);
  const FlatTable root(verifier, buffer);
  if (const int schema = root.scalar<std::int32_t>(0).value_or(0); schema != 1) {
    fail<UnsupportedError>("expected RTen's schema version 1, found {}", schema);
  }
  Model model;
  Scope scope(model, nullptr, 0);
  RtenReader(file, tensor_data, root.table(1), scope).read(false);
  return model;
}

}  // namespace anygpu::detail
