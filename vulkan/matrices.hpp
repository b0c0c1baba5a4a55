#pragma once

#include "api.hpp"
#include "device/capabilities.hpp"

namespace anygpu::detail::vulkan {

/// Sets the shapes of a device that offers VK_KHR_cooperative_matrix, if this build knows it.
void find_matrices(const vk::raii::PhysicalDevice& physical, Capabilities& capabilities);

}  // namespace anygpu::detail::vulkan
