#pragma once

#include <cstdint>
#include <span>

#include "device/capabilities.hpp"

namespace anygpu::detail::vulkan {

/// Throws DeviceError if a module declares a capability, or more shared memory, than the device has. A driver
/// need not check either.
void check_spirv(std::span<const std::uint32_t> words, const Capabilities& capabilities);

}  // namespace anygpu::detail::vulkan
