#pragma once

#include "device_memory.hpp"
#include "offload/offload.hpp"

namespace anygpu::ort {

/// The provider of one of ONNX Runtime's sessions: it claims nodes, and makes a FusedNode of each partition.
class Provider : public OrtEp {
 public:
  Provider(const OrtSessionOptions* options, const OrtLogger* logger, DeviceMemory& memory);

 private:
  void log(OrtLoggingLevel level, const std::string& message) const;
  Support support_for(Ort::ConstGraph graph, Ort::ConstNode node) const;
  void claim(Ort::ConstGraph graph, OrtEpGraphSupportInfo* claims) const;

  Ort::Logger logger_;
  detail::Offload offload_;
  DeviceMemory& memory_;
};

}  // namespace anygpu::ort
