#pragma once

#include <vector>

#include "api.hpp"
#include "device/capabilities.hpp"

namespace anygpu::detail::opencl {

struct FoundDevice {
  cl_device_id handle;
  Capabilities capabilities;
  std::string_view language_options;
};

/// The devices of all platforms, GPUs first. Throws DeviceError if there are none.
std::vector<FoundDevice> find_devices();

}  // namespace anygpu::detail::opencl
