#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <vector>

namespace anygpu::vulkan {

/// The app's own objects. Its instance must have asked for Vulkan 1.1 or later.
struct Handles {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  /// What the device was made with. anygpu uses only the features and extensions that it turns on.
  const VkDeviceCreateInfo* create_info;
  std::uint32_t queue_family;
  VkQueue queue;
};

/// A buffer that a tensor wraps must have been made with all of these.
inline constexpr VkBufferUsageFlags buffer_usage =
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

struct Semaphore {
  VkSemaphore handle;
  std::uint64_t value = 0;  ///< Of a timeline semaphore. 0 for a binary one.
};

struct Semaphores {
  std::vector<Semaphore> wait;
  std::vector<Semaphore> signal;
};

}  // namespace anygpu::vulkan
