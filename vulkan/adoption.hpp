#pragma once

#include "anygpu/types/vulkan.hpp"
#include "device/backend.hpp"

// What stands behind <anygpu/vulkan.hpp>. Those that take a device throw InputError unless it is adopted.
namespace anygpu::detail::vulkan {

BackendPtr adopt(const anygpu::vulkan::Handles& apps, const DeviceOptions& options);

BufferPtr wrap(Backend& device, VkBuffer buffer, std::size_t size);

/// Holds back the queue's later work until these are signalled.
void await(Backend& device, std::span<const anygpu::vulkan::Semaphore> semaphores);
/// Follows all the queue's work so far, and makes its results visible to all later work.
void signal(Backend& device, std::span<const anygpu::vulkan::Semaphore> semaphores);

}  // namespace anygpu::detail::vulkan
