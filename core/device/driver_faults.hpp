#pragma once

#include <array>
#include <string_view>

#include "device/capabilities.hpp"

namespace anygpu::detail {

struct DriverIdentity {
  std::string_view api;  ///< "opencl" or "vulkan".
  std::uint32_t vendor;
  std::array<std::uint32_t, 3> vulkan_version{};
};

/// A driver's capabilities, less what it is known to get wrong.
Capabilities without_known_faults(Capabilities capabilities, const DriverIdentity& driver);

}  // namespace anygpu::detail
