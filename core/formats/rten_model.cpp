#include "formats/rten_model.hpp"

#include <algorithm>

#include "formats/reading.hpp"
#include "formats/rten_ops.hpp"
#include "formats/rten_schema.hpp"
#include "formats/scope.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu::detail {
namespace {

constexpr std::string_view rten_magic = "RTEN";

flatbuffers::Verifier verifier_for(std::string_view buffer) {
  if (buffer.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    fail_damaged("its FlatBuffer takes {} bytes, but the format allows less than 2 GiB", buffer.size());
  return {reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size(), max_nesting, 8 * max_nodes};
}

rten::Header read_rten_header(const SharedBytes& file) {
  const std::size_t size = file.span().size();
  if (size >= sizeof(rten::Header)) {
    const auto header = load_element<rten::Header>(file.span().data(), 0);
    if (header.version != 2) {
      fail<UnsupportedError>(
          "version {} of RTen's file format is unsupported; the supported versions are 1 and 2",
          header.version);
    }
    if (header.model_offset <= size && header.model_len <= size - header.model_offset &&
        header.tensor_data_offset <= size && header.model_offset % alignof(std::uint64_t) == 0)
      return header;
  }
  fail<ModelError>("the RTen model is truncated or damaged ({} bytes); download or convert it again", size);
}

DataType type_of_inline_data(rten::ConstantData tag) {
  switch (tag) {
    case rten::ConstantData::NONE: fail_damaged("this constant has no data");
    case rten::ConstantData::FloatData: return DataType::float32;
    case rten::ConstantData::Int32Data: return DataType::int32;
    case rten::ConstantData::Int8Data: return DataType::int8;
    case rten::ConstantData::UInt8Data: return DataType::uint8;
  }
  fail<UnsupportedError>(
      "constant data of kind {} is newer than the RTen schema that anygpu knows; the supported types are "
      "int32, float32, int8 and uint8",
      static_cast<int>(tag));
}

// RTen holds both int64 and bool as int32, so casts go around the ops that give or take those.

bool gives_int64_or_bool(std::string_view kind, std::size_t output) {
  // clang-format off
  static constexpr std::string_view as_first_output[] = {
      "And", "ArgMax", "ArgMin", "Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less",
      "LessOrEqual", "NonMaxSuppression", "NonZero", "Not", "Or", "SequenceLength", "Shape", "Size", "Xor"};
  // clang-format on
  return output == 0 ? std::ranges::count(as_first_output, kind) > 0 : kind == "TopK" || kind == "Dropout";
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
        nodes_(graph.tables(rten::Graph::nodes)),
        scope_(scope),
        model_(scope.model()),
        values_(nodes_.size(), no_value) {}

  /// A loop's body is given an int64 count and a bool, which it expects as int32.
  void read(bool is_loop_body) {
    for (const Index id : graph_.integers(rten::Graph::inputs)) {
      const bool is_narrowed = is_loop_body && model_.inputs.size() < 2;
      model_.inputs.push_back(port_of(id));
      const ValueId value = model_.input_values.emplace_back(model_.add_value());
      bind(id, is_narrowed ? cast(value, DataType::int32, model_.inputs.back().name) : value);
    }
    for (const Index id : graph_.integers(rten::Graph::captures)) {
      if (!is_omitted(id)) bind(id, scope_.look_up(name_at(id)));
    }
    for (Index id = 0; id < std::ssize(nodes_); ++id) {
      if (kind_at(id) == rten::NodeKind::ConstantNode) bind(id, model_.add_value(read_constant(nodes_[id])));
    }
    for (Index id = 0; id < std::ssize(nodes_); ++id) {
      if (kind_at(id) == rten::NodeKind::OperatorNode) read_operator(nodes_[id]);
    }
    for (const Index id : graph_.integers(rten::Graph::outputs)) {
      model_.outputs.push_back(port_of(id));
      model_.output_values.push_back(value_of(id));
    }
    if (model_.outputs.empty()) fail_without_outputs();
  }

 private:
  const FlatTable& node_at(Index id) const { return listed(nodes_, id, "node"); }
  std::string_view name_at(Index id) const { return node_at(id).text(rten::Node::name); }
  rten::NodeKind kind_at(Index id) const { return node_at(id).get<rten::NodeKind>(rten::Node::data_type); }

  /// Inside a subgraph, the converter writes an omitted operand as a capture with no name.
  bool is_omitted(Index id) const { return id < 0 || (name_at(id).empty() && values_[id] == no_value); }

  void bind(Index id, ValueId value) {
    const std::string_view name = name_at(id);
    values_[id] = value;
    if (!scope_.contains(name)) scope_.alias(name, value);
  }

  ValueId value_of(Index id) const {
    const std::string_view name = name_at(id);
    if (values_[id] == no_value) fail_undefined_tensor(name);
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
    Port port{std::string(name_at(id))};
    if (kind_at(id) != rten::NodeKind::ValueNode) return port;
    const FlatTable value = node_at(id).table(rten::Node::data);
    if (const auto type = value.scalar<std::uint8_t>(rten::ValueNode::dtype)) port.type = rten_type(*type);
    if (!value.has(rten::ValueNode::shape)) return port;
    std::vector<Dimension>& shape = port.shape.emplace();
    for (const FlatTable& axis : value.tables(rten::ValueNode::shape)) {
      const Index size = axis.get<std::uint32_t>(rten::Dim::value);
      shape.push_back(size == 0 || axis.has(rten::Dim::name)
                          ? Dimension(std::string(axis.text(rten::Dim::name)))
                          : Dimension(size));
    }
    return port;
  }

  ConstantPtr read_constant(const FlatTable& node) const {
    const FlatTable constant = node.table(rten::Node::data);
    const Shape shape = constant.integers<std::uint32_t>(rten::ConstantNode::shape);
    try {
      if (const auto offset = constant.scalar<std::uint64_t>(rten::ConstantNode::data_offset)) {
        const DataType type = rten_type(constant.get<std::uint16_t>(rten::ConstantNode::dtype));
        const std::size_t start = std::min<std::uint64_t>(*offset, tensor_data_.size());
        return make_weight(type, shape,
                           file_.part(tensor_data_.substr(start, element_count(shape) * size_of(type))));
      }
      const DataType type =
          type_of_inline_data(constant.get<rten::ConstantData>(rten::ConstantNode::data_type));
      const FlatTable data = constant.table(rten::ConstantNode::data);
      return make_weight(type, shape,
                         file_.part(data.bytes(rten::InlineData::data, size_of(type)).value_or("")));
    } catch (const Error&) {
      rethrow_within(fmt::format("tensor '{}'", node.text(rten::Node::name)));
    }
  }

  void read_subgraph(Node& node, const char* attribute, const FlatTable& op, Slot slot) const {
    const FlatTable graph = op.table(rten::OperatorNode::attrs).table(slot);
    Model body;
    Scope inner(body, &scope_, scope_.depth() + 1);
    RtenReader(file_, tensor_data_, graph, inner).read(node.kind == "Loop");
    node.attributes[attribute] = inner.close(node);
  }

  void read_operator(const FlatTable& entry) {
    const FlatTable op = entry.table(rten::Node::data);
    Node node = rten_operator(op);
    const std::string_view name = entry.text(rten::Node::name);
    node.name = name.empty() ? fmt::format("{}_{}", node.shown_kind(), model_.nodes.size()) : name;
    try {
      node.attributes = rten_attributes(op);
      for (const Index id : op.integers(rten::OperatorNode::inputs)) {
        const ValueId value = is_omitted(id) ? no_value : value_of(id);
        node.inputs.push_back(value != no_value && takes_bool(node.kind, node.inputs.size())
                                  ? cast(value, DataType::boolean, node.name)
                                  : value);
      }
      if (node.kind == "Loop") read_subgraph(node, "body", op, rten::LoopAttrs::body);
      if (node.kind == "If") {
        read_subgraph(node, "then_branch", op, rten::IfAttrs::then_branch);
        read_subgraph(node, "else_branch", op, rten::IfAttrs::else_branch);
      }
    } catch (const Error&) {
      rethrow_within(node.label());
    }
    const Shape outputs = op.integers(rten::OperatorNode::outputs);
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
  if (bytes.starts_with(rten_magic)) return true;
  try {
    flatbuffers::Verifier verifier = verifier_for(bytes);
    return FlatTable(verifier, bytes).get<std::int32_t>(rten::Model::schema_version) == rten::schema_version;
  } catch (const ModelError&) {
    return false;
  }
}

Model read_rten_model(const SharedBytes& file) {
  std::string_view buffer = file.text();
  std::string_view tensor_data;
  if (buffer.starts_with(rten_magic)) {
    const rten::Header header = read_rten_header(file);
    tensor_data = buffer.substr(header.tensor_data_offset);
    buffer = buffer.substr(header.model_offset, header.model_len);
  }
  flatbuffers::Verifier verifier = verifier_for(buffer);
  const FlatTable root(verifier, buffer);
  if (const auto version = root.get<std::int32_t>(rten::Model::schema_version);
      version != rten::schema_version) {
    fail<UnsupportedError>("version {} of RTen's schema is unsupported; the supported version is {}", version,
                           rten::schema_version);
  }
  Model model;
  Scope scope(model, nullptr, 0);
  RtenReader(file, tensor_data, root.table(rten::Model::graph), scope).read(false);
  return model;
}

}  // namespace anygpu::detail
