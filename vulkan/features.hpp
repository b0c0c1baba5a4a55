#pragma once

#include <string_view>

#include "api.hpp"
#include "device/capabilities.hpp"

// What a physical device offers, and a logical device with just that much turned on.
namespace anygpu::detail::vulkan {

struct FoundDevice {
  vk::raii::PhysicalDevice physical;
  std::uint32_t queue_family;
  Capabilities capabilities;
  bool has_statistics = false;
};

FoundDevice describe_device(vk::raii::PhysicalDevice physical, std::uint32_t queue_family);

vk::raii::Device open_logical_device(const FoundDevice& found, bool low_priority);

}  // namespace anygpu::detail::vulkan
