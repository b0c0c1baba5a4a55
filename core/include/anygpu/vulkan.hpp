#pragma once

#include "anygpu/session.hpp"
#include "anygpu/types/vulkan.hpp"

// Works on a Vulkan device that the app made. anygpu.hpp leaves this header out, since it needs Vulkan's.
namespace anygpu::vulkan {

/// A device that submits all its work to the app's queue, which no other thread may use during a call that
/// runs, uploads or reads. The app's objects must outlive it, and so its sessions and tensors.
ANYGPU_API Device adopt(const Handles& handles, const DeviceOptions& options = {});

/// A tensor at the start of a buffer of `size` bytes, which has `buffer_usage` and outlives the runs that use
/// it. Shaders work in the buffer itself if it has `spare_bytes` to spare. Otherwise the device copies it.
ANYGPU_API Tensor wrap(const Device& device, VkBuffer buffer, VkDeviceSize size, DataType type, Shape shape);

/// Submits a run between the semaphores. It does not block if all the tensors are on the device and the model
/// needs no help from the host. A run that is refused still waits on them and signals them.
ANYGPU_API void enqueue(Session& session, const NamedTensors& inputs, const NamedTensors& outputs,
                        const Semaphores& semaphores = {});

}  // namespace anygpu::vulkan
