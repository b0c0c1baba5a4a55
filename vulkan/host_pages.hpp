#pragma once

#include "context.hpp"

namespace anygpu::detail::vulkan {

/// A buffer in memory that the host allocated.
struct HostPages {
  vk::raii::DeviceMemory memory;
  vk::raii::Buffer buffer;
};

/// Null unless the driver takes these pages as coherent memory.
std::shared_ptr<const HostPages> import_host_pages(const Context& context, std::span<std::byte> pages);

}  // namespace anygpu::detail::vulkan
