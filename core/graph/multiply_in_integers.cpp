#include "graph/onnx_types.hpp"
#include "graph/simplify.hpp"

namespace anygpu::detail {
namespace {

/// The inputs of DequantizeLinear.
enum DequantizerInput : std::uint8_t { quantized_input, scale_input, zero_point_input, dequantizer_inputs };

/// The new node takes the inputs of the data's DequantizeLinear, then those of the weights', then the bias.
constexpr int first_weight_input = dequantizer_inputs;
constexpr int bias_input = 2 * dequantizer_inputs;

/// The DequantizeLinear that makes a value, if its scale is a float32 constant of at most one axis.
const Node* dequantizer_of(const Model& model, const std::vector<int>& producers, ValueId value) {
  if (producers[value] < 0) return nullptr;
  const Node& node = model.nodes[producers[value]];
  if (node.kind != "DequantizeLinear" || node.get<Index>("block_size", 0) != 0 ||
      node.get<Index>("output_dtype", 0) > to_onnx_type(DataType::float32))
    return nullptr;
  const ConstantPtr& scale = model.constants[node.inputs[scale_input]];
  return scale && scale->type == DataType::float32 && scale->shape.size() <= 1 ? &node : nullptr;
}

bool has_one_scale(const Model& model, const Node& dequantizer) {
  return element_count(model.constants[dequantizer.inputs[scale_input]]->shape) == 1;
}

/// Whether the weights' scale is the same for all the terms of each sum.
bool scales_whole_sums(const Model& model, const Node& gemm, const Node& dequantizer) {
  if (has_one_scale(model, dequantizer)) return true;
  const ConstantPtr& weights = model.constants[dequantizer.inputs[quantized_input]];
  if (!weights || weights->shape.size() < 2) return false;
  const Index rank = std::ssize(weights->shape);
  const Index axis = dequantizer.get<Index>("axis", 1);
  const Index position = axis < 0 ? axis + rank : axis;
  if (gemm.kind == "ConvTranspose") return position == 1 && gemm.get<Index>("group", 1) == 1;
  return position == (gemm.kind == "Conv" || gemm.get<Index>("transB", 0) != 0 ? 0 : rank - 1);
}

}  // namespace

void multiply_in_integers(Model& model) {
  const std::vector<int> producers = model.producers();
  for (Node& node : model.nodes) {
    if (node.kind != "Conv" && node.kind != "ConvTranspose" && node.kind != "MatMul" && node.kind != "Gemm")
      continue;
    const Node* data = dequantizer_of(model, producers, node.inputs[0]);
    const Node* weights = dequantizer_of(model, producers, node.inputs[1]);
    if (!data || !weights || !has_one_scale(model, *data) || !scales_whole_sums(model, node, *weights))
      continue;

    std::vector<ValueId> inputs(bias_input + 1, no_value);
    std::ranges::copy(data->inputs, inputs.begin());
    std::ranges::copy(weights->inputs, inputs.begin() + first_weight_input);
    if (node.inputs.size() > 2) inputs[bias_input] = node.inputs[2];
    node.inputs = std::move(inputs);
    node.attributes["weight_axis"] = weights->get<Index>("axis", 1);
    node.spelling = std::exchange(node.kind, qdq_kind);
  }
}

}  // namespace anygpu::detail
