#pragma once

#include <vector>

#include "device/backend.hpp"

// The entry points of opencl/ and vulkan/. Each lists its GPUs first, and throws DeviceError with the reason
// if it has no device at all.
namespace anygpu::detail {

namespace opencl {
std::vector<Capabilities> list_devices();
BackendPtr open_device(std::size_t index, const DeviceOptions& options);
}  // namespace opencl

namespace vulkan {
std::vector<Capabilities> list_devices();
BackendPtr open_device(std::size_t index, const DeviceOptions& options);
/// How buffers are reached. A test may ask for either of the last two on any driver.
enum class MemoryPath : std::uint8_t { best, staged, flushed };
BackendPtr open_device(std::size_t index, const DeviceOptions& options, MemoryPath path);
}  // namespace vulkan

}  // namespace anygpu::detail
