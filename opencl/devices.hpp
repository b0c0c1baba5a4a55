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

/// Throws DeviceError with the reason if anygpu cannot use it.
FoundDevice describe_device(cl_platform_id platform, cl_device_id device);

}  // namespace anygpu::detail::opencl
