#pragma once

#include <vector>

#include "base/fail.hpp"
#include "device/backend.hpp"

// The entry points of opencl/ and vulkan/. Each lists its GPUs first, and throws DeviceError with the reason
// if it has no device at all.
namespace anygpu::detail {

/// The device that "api:index" names.
template <class Found>
const Found& device_at(const std::vector<Found>& devices, std::string_view api, std::size_t index) {
  if (index >= devices.size()) {
    fail<DeviceError>("there is no device {0}:{1}; the last is {0}:{2}, and `anygpu devices` lists them all",
                      api, index, devices.size() - 1);
  }
  return devices[index];
}

namespace opencl {
std::vector<Capabilities> list_devices();
BackendPtr open_device(std::size_t index, const DeviceOptions& options);
}  // namespace opencl

namespace vulkan {
std::vector<Capabilities> list_devices();
BackendPtr open_device(std::size_t index, const DeviceOptions& options);
/// Whether this build's glslang and Vulkan headers know VK_KHR_cooperative_matrix.
bool is_built_with_matrices();
}  // namespace vulkan

}  // namespace anygpu::detail
