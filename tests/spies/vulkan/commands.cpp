// Checks dispatches, what they bind, and the barriers between them. lavapipe would forgive all of it.
#include <span>

#include "identities.hpp"

namespace spy {
namespace {

void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  report("launch");
  if (const Identity* real = stand_in()) {
    const auto& most = real->limits.group_count;
    require(x <= most[0] && y <= most[1] && z <= most[2], "a dispatch has too many groups");
  }
  ORIGINAL(vkCmdDispatch)(commands, x, y, z);
}

void copy_buffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                 const VkBufferCopy* regions) {
  report("copy");
  ORIGINAL(vkCmdCopyBuffer)(commands, from, to, count, regions);
}

void check_binding(const VkDescriptorBufferInfo& binding, VkDeviceSize alignment, VkDeviceSize most) {
  require(binding.offset % alignment == 0, "a binding is misaligned");
  require(binding.range == VK_WHOLE_SIZE || binding.range <= most, "a binding is too large");
}

void update_descriptors(VkDevice device, uint32_t write_count, const VkWriteDescriptorSet* writes,
                        uint32_t copy_count, const VkCopyDescriptorSet* copies) {
  const Identity::Limits& limits = stand_in()->limits;
  for (const VkWriteDescriptorSet& write : std::span(writes, write_count)) {
    for (uint32_t i = 0; i < write.descriptorCount; ++i) {
      if (write.descriptorType == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER)
        check_binding(write.pBufferInfo[i], limits.storage_alignment, limits.storage_range);
      if (write.descriptorType == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER)
        check_binding(write.pBufferInfo[i], limits.uniform_alignment, limits.uniform_range);
    }
  }
  ORIGINAL(vkUpdateDescriptorSets)(device, write_count, writes, copy_count, copies);
}

/// Whether it shows a copy to a shader's storage buffers, but not to its uniform buffers.
bool forgets_uniforms(const auto& barrier) {
  return (barrier.srcAccessMask & VK_ACCESS_TRANSFER_WRITE_BIT) != 0 &&
         (barrier.dstAccessMask & VK_ACCESS_SHADER_READ_BIT) != 0 &&
         (barrier.dstAccessMask & (VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_MEMORY_READ_BIT)) == 0;
}

void pipeline_barrier(VkCommandBuffer commands, VkPipelineStageFlags source, VkPipelineStageFlags destination,
                      VkDependencyFlags flags, uint32_t global_count, const VkMemoryBarrier* globals,
                      uint32_t buffer_count, const VkBufferMemoryBarrier* buffers, uint32_t image_count,
                      const VkImageMemoryBarrier* images) {
  if (std::any_of(globals, globals + global_count, forgets_uniforms<VkMemoryBarrier>) ||
      std::any_of(buffers, buffers + buffer_count, forgets_uniforms<VkBufferMemoryBarrier>))
    report("hazard");
  const auto record = ORIGINAL(vkCmdPipelineBarrier);
  record(commands, source, destination, flags, global_count, globals, buffer_count, buffers, image_count,
         images);
}

}  // namespace

std::vector<Hook> command_hooks() {
  return {HOOK(vkCmdDispatch, dispatch, always), HOOK(vkCmdCopyBuffer, copy_buffer, always),
          HOOK(vkUpdateDescriptorSets, update_descriptors, is_stand_in),
          HOOK(vkCmdPipelineBarrier, pipeline_barrier, always)};
}

}  // namespace spy
