#pragma once

#include "api.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::vulkan {

/// For a pipeline that was created to capture them.
Statistics statistics_of(const vk::raii::Device& device, vk::Pipeline pipeline);

/// What ANYGPU_PIPELINE_LOG asks for, on behalf of scripts/gpu-compilers: a line of JSON on standard error
/// for each pipeline, with its variant and the driver's statistics. The value "assembly" adds the driver's
/// assembly.
class PipelineLog {
 public:
  explicit PipelineLog(bool driver_has_statistics);

  bool is_on() const { return is_on_; }
  /// Those with which a pipeline must be created for `write`.
  vk::PipelineCreateFlags flags() const { return flags_; }
  void write(const KernelVariant& kernel, const vk::raii::Device& device, vk::Pipeline pipeline) const;

 private:
  bool is_on_ = false;
  vk::PipelineCreateFlags flags_;
};

}  // namespace anygpu::detail::vulkan
