#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace anygpu::detail::vulkan {

/// Makes SPIR-V for Vulkan 1.1 from a compute shader. Throws DeviceError with glslang's log.
std::vector<std::uint32_t> compile_glsl(const std::string& source);

}  // namespace anygpu::detail::vulkan
