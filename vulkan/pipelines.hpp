#pragma once

#include <map>
#include <mutex>

#include "context.hpp"
#include "device/backend.hpp"
#include "device/kernel_cache.hpp"

namespace anygpu::detail::vulkan {

struct Pipeline {
  vk::raii::DescriptorSetLayout set_layout;
  vk::raii::PipelineLayout layout;
  vk::raii::Pipeline pipeline;
};

inline vk::DescriptorType descriptor_type(const Launch::Binding& binding) {
  return binding.texel_lanes > 0 ? vk::DescriptorType::eUniformTexelBuffer
                                 : vk::DescriptorType::eStorageBuffer;
}

/// Builds each shader variant once. The disk cache keeps both its SPIR-V and what the driver made of that.
class Pipelines {
 public:
  Pipelines(const Context& context, std::filesystem::path cache_dir)
      : context_(context), cache_(std::move(cache_dir)) {}

  /// Builds those that are new, several at a time.
  void build_all(std::span<const Launch* const> launches);
  const Pipeline& pipeline_for(const Launch& launch);
  /// Empty if the driver offers none.
  const Statistics& statistics_for(const Launch& launch);

 private:
  const Pipeline* find(const KernelVariant& kernel);
  Pipeline build(const Launch& launch) const;
  std::vector<std::uint32_t> spirv_of(const std::string& source) const;

  const Context& context_;
  KernelCache cache_;
  std::map<KernelVariant, Pipeline> built_;
  std::map<KernelVariant, Statistics> statistics_;
  std::mutex mutex_;  ///< For the two maps. `build` runs without it.
};

}  // namespace anygpu::detail::vulkan
