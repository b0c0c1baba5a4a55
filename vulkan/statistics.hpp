#pragma once

#include "api.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::vulkan {

/// For a pipeline that was created to capture them.
Statistics statistics_of(const vk::raii::Device& device, vk::Pipeline pipeline);

/// One line on standard error, for scripts/gpu-compilers.
void log_pipeline(const KernelVariant& kernel, const Statistics& statistics);

}  // namespace anygpu::detail::vulkan
