#pragma once

#include "api.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::vulkan {

/// For a pipeline that was created to capture them.
Statistics statistics_of(const vk::raii::Device& device, vk::Pipeline pipeline);

}  // namespace anygpu::detail::vulkan
