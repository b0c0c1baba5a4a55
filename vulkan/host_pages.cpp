#include "host_pages.hpp"

#include "memory.hpp"

namespace anygpu::detail::vulkan {

std::shared_ptr<const HostPages> import_host_pages(const Context& context, std::span<std::byte> pages) {
  constexpr auto kind = vk::ExternalMemoryHandleTypeFlagBits::eHostAllocationEXT;
  const std::size_t alignment = context.found().import_alignment;
  if (alignment == 0 || (reinterpret_cast<std::uintptr_t>(pages.data()) | pages.size()) % alignment != 0)
    return nullptr;
  const vk::raii::Device& device = context.device();
  try {
    const vk::ExternalMemoryBufferCreateInfo external{.handleTypes = kind};
    vk::raii::Buffer buffer(device, {.pNext = &external, .size = pages.size(), .usage = every_usage});
    const vk::MemoryRequirements needs = buffer.getMemoryRequirements();
    const std::uint32_t allowed =
        needs.memoryTypeBits & device.getMemoryHostPointerPropertiesEXT(kind, pages.data()).memoryTypeBits;
    const vk::PhysicalDeviceMemoryProperties offered = context.found().physical.getMemoryProperties();
    for (std::uint32_t type = 0; type < offered.memoryTypeCount && needs.size <= pages.size(); ++type) {
      if ((allowed >> type & 1) == 0 ||
          !(offered.memoryTypes[type].propertyFlags & vk::MemoryPropertyFlagBits::eHostCoherent))
        continue;
      const vk::ImportMemoryHostPointerInfoEXT source{.handleType = kind, .pHostPointer = pages.data()};
      vk::raii::DeviceMemory memory(
          device, {.pNext = &source, .allocationSize = pages.size(), .memoryTypeIndex = type});
      buffer.bindMemory(*memory, 0);
      return std::make_shared<const HostPages>(HostPages{std::move(memory), std::move(buffer)});
    }
  } catch (const vk::SystemError&) {  // NOLINT(bugprone-empty-catch): drivers refuse a mapped file's pages.
  }
  return nullptr;
}

}  // namespace anygpu::detail::vulkan
