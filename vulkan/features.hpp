#pragma once

#include "api.hpp"
#include "device/capabilities.hpp"

// What a physical device offers, and a logical device with just that much turned on.
namespace anygpu::detail::vulkan {

struct FoundDevice {
  vk::raii::PhysicalDevice physical;
  std::uint32_t queue_family;
  std::uint32_t queue_count;  ///< As many as are used.
  Capabilities capabilities;
  bool has_statistics = false;
  std::size_t import_alignment = 0;  ///< Of the host's memory that it can work in. 0 if it cannot.
  /// Whether shaders can ask it to keep infinities, NaN and signed zeros, in each type.
  bool keeps_special_floats = false;
  bool keeps_special_doubles = false;
  bool keeps_special_halves = false;
  bool rounds_halves_to_nearest = false;
};

FoundDevice describe_device(const vk::raii::PhysicalDevice& physical, std::uint32_t queue_family);

/// Leaves it with what the app turned on when it made its logical device.
void keep_enabled_features(FoundDevice& found, const vk::DeviceCreateInfo& info);

vk::raii::Device open_logical_device(const FoundDevice& found, bool low_priority);

}  // namespace anygpu::detail::vulkan
