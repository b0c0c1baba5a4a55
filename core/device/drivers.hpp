#pragma once

#include <vector>

#include "device/backend.hpp"
#include "device/kernel_cache.hpp"

// The entry points of opencl/ and vulkan/. Each lists its GPUs first, and throws DeviceError with the reason
// if it has no device at all.
namespace anygpu::detail {

namespace opencl {
std::vector<Capabilities> list_devices();
BackendPtr open_device(std::size_t index, KernelCache cache);
}  // namespace opencl

namespace vulkan {
std::vector<Capabilities> list_devices();
BackendPtr open_device(std::size_t index, KernelCache cache);
/// Treats all memory as a discrete GPU's, so that tests reach the staging path on any driver.
BackendPtr open_staged_device(std::size_t index, KernelCache cache);
}  // namespace vulkan

}  // namespace anygpu::detail
