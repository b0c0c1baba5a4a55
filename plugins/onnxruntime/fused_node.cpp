#include "fused_node.hpp"

#include "excerpt.hpp"

namespace anygpu::ort {

FusedNode::FusedNode(Ort::ConstGraph partition, Ort::ConstNode node, const detail::Offload& offload,
                     DeviceMemory& memory)
    : OrtNodeComputeInfo{ORT_API_VERSION},
      memory_(memory),
      graph_(offload.owning_graph(excerpt_of(partition, partition.GetNodes(), node.GetOutputs()))),
      session_(offload.open(graph_)) {
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; const Ort::ConstValueInfo& input : node.GetInputs())
    positions.emplace(input.GetName(), i++);
  for (const Port& port : graph_.inputs()) {
    if (!positions.contains(port.name))
      throw Error("ONNX Runtime does not pass the value '" + port.name + "' to the partition that reads it");
    input_positions_.push_back(positions[port.name]);
  }
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return catching([&] { static_cast<FusedNode*>(self)->run(Ort::KernelContext(context)); });
  };
}

Data FusedNode::data_of(Ort::ConstValue value, const Port& port) {
  const DataType type = port.type.value_or(DataType::float32);
  if (!port.is_sequence) return memory_.tensor_of(value, type, session_.device());
  std::vector<Tensor> items;
  for (std::size_t i = 0; i < value.GetCount(); ++i) {
    // It is a copy. No partition returns a sequence, so the original has its values in the host's memory.
    const auto item =
        std::make_shared<Ort::Value>(value.GetValue(static_cast<int>(i), Ort::AllocatorWithDefaultOptions()));
    items.push_back(Tensor::borrow(
        type, item->GetTensorTypeAndShapeInfo().GetShape(),
        {static_cast<const std::byte*>(item->GetTensorRawData()), item->GetTensorSizeInBytes()}, item));
  }
  return items;
}

void FusedNode::run(Ort::KernelContext context) {
  NamedData inputs;
  for (std::size_t i = 0; const Port& port : graph_.inputs()) {
    const Ort::ConstValue value = context.GetInput(input_positions_[i++]);
    if (value && value.HasValue()) inputs.emplace(port.name, data_of(value, port));
  }
  const std::vector<Data> outputs = session_.run_data(inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    // An empty optional is an output that is left unset.
    if (const auto* tensor = std::get_if<Tensor>(&outputs[i]))
      memory_.assign(context.GetOutput(i, tensor->shape()), *tensor);
  }
}

}  // namespace anygpu::ort
