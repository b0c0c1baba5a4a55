#pragma once

#include <vector>

#include "api.hpp"
#include "device/capabilities.hpp"

namespace anygpu::detail::opencl {

struct FoundDevice {
  cl_device_id handle;
  Capabilities capabilities;
};

bool has_extension(cl_device_id device, std::string_view name);

/// The devices of all platforms, GPUs first. Throws DeviceError if there are none.
std::vector<FoundDevice> find_devices();

}  // namespace anygpu::detail::opencl
