#include <algorithm>
#include <optional>
#include <utility>

#include "graph/onnx_types.hpp"
#include "graph/simplify.hpp"

namespace anygpu::detail {
namespace {

/// The parameters of a QuantizeLinear or a DequantizeLinear of 8-bit integers, with one positive float32
/// scale.
struct Affine {
  float scale;
  int zero_point;
  DataType type;

  bool operator==(const Affine&) const = default;
};

std::optional<Affine> affine_of(const Model& model, const Node& node) {
  if (node.inputs.size() != 3 || node.inputs[2] == no_value || node.attributes.contains("precision") ||
      node.get<Index>("block_size", 0) != 0 || node.get<Index>("output_dtype", 0) != 0)
    return std::nullopt;
  const ConstantPtr& scale = model.constants[node.inputs[1]];
  const ConstantPtr& zero_point = model.constants[node.inputs[2]];
  if (!scale || !zero_point || element_count(scale->shape) != 1 || element_count(zero_point->shape) != 1 ||
      scale->type != DataType::float32 || !is_byte(zero_point->type))
    return std::nullopt;
  const Affine affine{scale->at<float>(0), zero_point->at<int>(0), zero_point->type};
  // Within this range, dequantising loses nothing.
  return affine.scale > 0x1p-100F && affine.scale < 0x1p100F ? std::optional(affine) : std::nullopt;
}

bool is_plain_resize(const Node& node) {
  return node.kind == "Resize" &&
         node.get<std::string>("coordinate_transformation_mode", "") != "tf_crop_and_resize";
}

/// Whether each element of its result is one of its first input's.
bool picks_elements(const Node& node) {
  constexpr std::string_view kinds[] = {
      "DepthToSpace", "Expand",       "Flatten", "Gather", "GlobalMaxPool", "MaxPool",  "Reshape",
      "Slice",        "SpaceToDepth", "Squeeze", "Tile",   "Transpose",     "Unsqueeze"};
  return std::ranges::count(kinds, node.kind) > 0 ||
         (is_plain_resize(node) && node.get<std::string>("mode", "nearest") == "nearest");
}

/// Whether each element of its result is a weighted mean of its first input's.
bool averages_elements(const Node& node) {
  return node.kind == "GlobalAveragePool" ||
         (node.kind == "AveragePool" && node.get<Index>("count_include_pad", 0) == 0) ||
         (is_plain_resize(node) && node.get<std::string>("mode", "") == "linear");
}

class QuantizedRewriter {
 public:
  explicit QuantizedRewriter(Model& model) : model_(model), uses_(model.use_counts()) {}

  void rewrite() {
    for (Node& node : std::exchange(model_.nodes, {})) add(std::move(node));
  }

 private:
  /// A copy, since adding a node may move the others.
  std::optional<Node> made_by(std::string_view kind, ValueId value) const {
    const auto found = producers_.find(value);
    if (found == producers_.end() || model_.nodes[found->second].kind != kind) return std::nullopt;
    return model_.nodes[found->second];
  }

  void append(Node node) {
    for (const ValueId output : node.outputs) producers_[output] = model_.nodes.size();
    model_.nodes.push_back(std::move(node));
  }

  /// Adds a node like this one, on another first input and with a new result.
  ValueId append_like(Node node, ValueId input) {
    node.inputs[0] = input;
    const ValueId result = node.outputs[0] = model_.add_value();
    append(std::move(node));
    return result;
  }

  void add(Node node, int depth = 0) {
    constexpr int deepest_concat = 16;
    if (node.inputs.empty() || node.outputs.size() != 1) return append(std::move(node));
    const std::optional<Affine> target =
        node.kind == "QuantizeLinear" ? affine_of(model_, node) : std::nullopt;
    if (const auto concat = target ? made_by("Concat", node.inputs[0]) : std::nullopt;
        concat && is_used_once(node.inputs[0]) && depth < deepest_concat)
      return concatenate_bytes(*concat, node, depth);

    const std::optional<Node> dequantizer = made_by("DequantizeLinear", node.inputs[0]);
    const std::optional<Affine> source = dequantizer ? affine_of(model_, *dequantizer) : std::nullopt;
    if (!dequantizer || !source || model_.constants[dequantizer->inputs[0]]) return append(std::move(node));
    const ValueId bytes = dequantizer->inputs[0];
    if (source == target)
      return append({.kind = "Identity", .name = node.name, .inputs = {bytes}, .outputs = node.outputs});
    if (!picks_elements(node) && !averages_elements(node)) return append(std::move(node));

    // The op goes first. Bytes that are cast to floats stay bytes in memory.
    const Node cast{.kind = "Cast",
                    .attributes = {{"to", to_onnx_type(DataType::float32)}},
                    .name = node.name,
                    .inputs = {bytes},
                    .outputs = {no_value}};
    Node later = *dequantizer;
    later.name = node.name;
    later.outputs = node.outputs;
    if (picks_elements(node)) {
      later.inputs[0] = append_like(node, bytes);
    } else {
      later.inputs[0] = append_like(node, append_like(cast, bytes));
      later.inputs[2] = model_.add_value(make_constant<float>({}, {static_cast<float>(source->zero_point)}));
    }
    append(std::move(later));
  }

  bool is_used_once(ValueId value) const { return value < std::ssize(uses_) && uses_[value] == 1; }

  void concatenate_bytes(Node concat, const Node& quantizer, int depth) {
    for (ValueId& part : concat.inputs) {
      Node own = quantizer;
      own.inputs[0] = part;
      part = own.outputs[0] = model_.add_value();
      add(std::move(own), depth + 1);
    }
    concat.outputs = quantizer.outputs;
    append(std::move(concat));
  }

  Model& model_;
  std::vector<int> uses_;
  std::map<ValueId, std::size_t> producers_;
};

}  // namespace

void keep_quantized(Model& model) {
  if (std::ranges::count(model.nodes, "DequantizeLinear", &Node::kind) > 0)
    QuantizedRewriter(model).rewrite();
}

}  // namespace anygpu::detail
