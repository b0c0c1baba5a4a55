#include "anygpu/ops.hpp"

#include <array>

#include "api/access.hpp"
#include "base/fail.hpp"
#include "graph/model.hpp"
#include "graph/onnx_types.hpp"

namespace anygpu {

using namespace detail;

namespace {

/// An empty list means the attribute's default, so it is left out.
std::shared_ptr<const Node> node_of(std::string kind, Attributes attributes = {}) {
  std::erase_if(attributes, [](const auto& entry) { return entry.second == Attribute(Shape{}); });
  return std::make_shared<const Node>(Node{std::move(kind), std::move(attributes)});
}

constexpr std::array unary_kinds = {"Abs",  "Neg",     "Sqrt", "Exp",  "Log",      "Erf",
                                    "Tanh", "Sigmoid", "Relu", "Gelu", "HardSwish"};
constexpr std::array binary_kinds = {"Add", "Sub", "Mul", "Div", "Pow", "Min", "Max"};
constexpr std::array pool_kinds = {"MaxPool", "AveragePool"};
constexpr std::array reduce_kinds = {"ReduceSum", "ReduceMean", "ReduceProd", "ReduceMin", "ReduceMax"};

}  // namespace

Op::Op(const op::Unary& descriptor) : node_(node_of(unary_kinds.at(descriptor.function))) {}

Op::Op(const op::Binary& descriptor) : node_(node_of(binary_kinds.at(descriptor.function))) {}

Op::Op(const op::Cast& descriptor) : node_(node_of("Cast", {{"to", to_onnx_type(descriptor.to)}})) {}

Op::Op(const op::MatMul&) : node_(node_of("MatMul")) {}

Op::Op(const op::Conv& descriptor)
    : node_(node_of("Conv", {{"strides", descriptor.strides},
                             {"pads", descriptor.pads},
                             {"dilations", descriptor.dilations},
                             {"group", descriptor.groups}})) {}

Op::Op(const op::Pool& descriptor)
    : node_(node_of(pool_kinds.at(descriptor.function), {{"kernel_shape", descriptor.window},
                                                         {"strides", descriptor.strides},
                                                         {"pads", descriptor.pads}})) {}

Op::Op(const op::Reduce& descriptor)
    : node_(node_of(reduce_kinds.at(descriptor.function),
                    {{"axes", descriptor.axes}, {"keepdims", Index{descriptor.keep_axes}}})) {}

Op::Op(const op::Softmax& descriptor) : node_(node_of("Softmax", {{"axis", descriptor.axis}})) {}

Op::Op(const op::LayerNorm& descriptor)
    : node_(node_of("LayerNormalization",
                    {{"axis", descriptor.first_axis}, {"epsilon", descriptor.epsilon}})) {}

Op::Op(const op::Gather& descriptor) : node_(node_of("Gather", {{"axis", descriptor.axis}})) {}

Op::Op(const op::Concat& descriptor) : node_(node_of("Concat", {{"axis", descriptor.axis}})) {}

Op::Op(const op::Reshape& descriptor) : node_(node_of("Reshape", {{"shape", descriptor.shape}})) {}

Op::Op(const op::Transpose& descriptor) : node_(node_of("Transpose", {{"perm", descriptor.order}})) {}

Op Op::giving(DataType type, Quantization quantization) const {
  Node node = *node_;
  if (node.kind.find('.') == std::string::npos)
    fail<ModelError>("`giving` applies only to layers, and {} is a plain op", node.kind);
  node.results.assign(std::max<std::size_t>(node.outputs.size(), 1), {type, std::move(quantization)});
  return Access::op(std::move(node));
}

}  // namespace anygpu
