#pragma once

#include <optional>
#include <set>

#include "memory.hpp"
#include "pipelines.hpp"
#include "timestamps.hpp"

namespace anygpu::detail::vulkan {

/// One command buffer. Parameters go in a uniform buffer, since 128 bytes of push constants are too few.
class VulkanRecording final : public Recording {
 public:
  VulkanRecording(Backend& backend, const Context& context, Pipelines& pipelines,
                  std::span<const Command> commands, bool timed);

  void submit(Stream& stream) override;
  Timings timings() const override;
  Statistics statistics(std::size_t command) const override;

 private:
  void dispatch(const Launch& launch, const std::string& label);
  vk::DescriptorSet describe(const Pipeline& pipeline, const Command& command, std::size_t param_offset);
  vk::BufferView texel_view(const vk::DescriptorBufferInfo& range, const Launch::Binding& binding);

  const vk::raii::Device& device_;
  Pipelines& pipelines_;
  BufferPtr params_;
  std::vector<std::byte> packed_params_;
  bool are_params_uploaded_ = false;  ///< They go with the first submission, which saves a round trip.
  std::vector<const Launch*> launches_;
  std::set<VulkanBuffer*> written_;
  std::optional<Timestamps> timestamps_;
  std::vector<vk::raii::BufferView> views_;
  vk::raii::DescriptorPool descriptors_;
  CommandList commands_;
};

}  // namespace anygpu::detail::vulkan
