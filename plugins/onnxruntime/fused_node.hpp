#pragma once

#include "device_memory.hpp"
#include "offload/offload.hpp"

namespace anygpu::ort {

/// Runs one partition, which ONNX Runtime sees as one node.
class FusedNode : public OrtNodeComputeInfo {
 public:
  FusedNode(Ort::ConstGraph partition, Ort::ConstNode node, const detail::Offload& offload,
            DeviceMemory& memory);

 private:
  void run(Ort::KernelContext context);
  Data data_of(Ort::ConstValue value, const Port& port);

  DeviceMemory& memory_;
  Graph graph_;
  Session session_;
  std::vector<std::size_t> input_positions_;  ///< Of the graph's inputs among the node's.
};

}  // namespace anygpu::ort
