#include "memory.hpp"

#include <algorithm>

namespace anygpu::detail::vulkan {
namespace {

using Property = vk::MemoryPropertyFlagBits;
using Usage = vk::BufferUsageFlagBits;

constexpr std::size_t staging_bytes = std::size_t{8} << 20;

std::uint32_t memory_type_for(const Context& context, std::uint32_t allowed, Allocation::Place place) {
  const vk::MemoryPropertyFlags visible = Property::eHostVisible | Property::eHostCoherent;
  const vk::MemoryPropertyFlags local = Property::eDeviceLocal;
  // The host reads uncached memory many times more slowly, and on phones the cached kind is often not
  // coherent.
  const std::vector<vk::MemoryPropertyFlags> preferences =
      place == Allocation::device_only ? std::vector{local, vk::MemoryPropertyFlags()}
                                       : std::vector{visible | Property::eHostCached,
                                                     Property::eHostVisible | Property::eHostCached, visible};
  const vk::PhysicalDeviceMemoryProperties memory = context.found().physical.getMemoryProperties();
  for (const vk::MemoryPropertyFlags wanted : preferences) {
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
    }
  }
  fail<DeviceError>("{} has no type of memory for buffers{}", context.found().capabilities.info.id,
                    place == Allocation::host_visible ? " that the host can map" : "");
}

}  // namespace

Allocation::Allocation(const Context& context, std::size_t size, Place place)
    : context_(context),
      buffer_(context.device(), {.size = size,
                                 .usage = Usage::eStorageBuffer | Usage::eUniformTexelBuffer |
                                          Usage::eUniformBuffer | Usage::eTransferSrc | Usage::eTransferDst}),
      size_(size) {
  const vk::MemoryRequirements needs = buffer_.getMemoryRequirements();
  const std::uint32_t type = memory_type_for(context, needs.memoryTypeBits, place);
  needs_flushes_ = !(context.found().physical.getMemoryProperties().memoryTypes[type].propertyFlags &
                     Property::eHostCoherent);
  memory_ = {context.device(), {.allocationSize = needs.size, .memoryTypeIndex = type}};
  buffer_.bindMemory(*memory_, 0);
  context.set_name(*buffer_, fmt::format("anygpu buffer of {} bytes", size));
  if (place == host_visible) mapped_ = static_cast<std::byte*>(memory_.mapMemory(0, VK_WHOLE_SIZE));
}

vk::MappedMemoryRange Allocation::atoms_around(std::size_t offset, std::size_t bytes) const {
  const std::size_t atom = context_.found().physical.getProperties().limits.nonCoherentAtomSize;
  const std::size_t begin = offset / atom * atom;
  const std::size_t end = (offset + bytes + atom - 1) / atom * atom;
  return {.memory = *memory_, .offset = begin, .size = end > size_ ? VK_WHOLE_SIZE : end - begin};
}

void Allocation::write(std::size_t offset, std::span<const std::byte> data) {
  if (data.empty()) return;
  // The flush takes whole atoms, whose other bytes the device may have changed.
  if (needs_flushes_) context_.device().invalidateMappedMemoryRanges(atoms_around(offset, data.size()));
  std::ranges::copy(data, mapped_ + offset);
  if (needs_flushes_) context_.device().flushMappedMemoryRanges(atoms_around(offset, data.size()));
}

void Allocation::read(std::size_t offset, std::span<std::byte> data) const {
  if (data.empty()) return;
  if (needs_flushes_) context_.device().invalidateMappedMemoryRanges(atoms_around(offset, data.size()));
  std::copy_n(mapped_ + offset, data.size(), data.data());
}

Staging::Staging(Context& context)
    : context_(context), buffer_(context, staging_bytes, Allocation::host_visible) {}

void Staging::copy(vk::Buffer source, vk::Buffer destination, const vk::BufferCopy& region) {
  const CommandList commands(context_);
  commands->copyBuffer(source, destination, region);
  commands.barrier();
  commands->end();
  commands.submit();
  context_.wait();
}

void Staging::upload(std::span<const std::byte> data, vk::Buffer destination, std::size_t offset) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t done = 0; done < data.size(); done += staging_bytes) {
    const std::size_t size = std::min(staging_bytes, data.size() - done);
    buffer_.write(0, data.subspan(done, size));
    copy(buffer_.handle(), destination, {.dstOffset = offset + done, .size = size});
  }
}

void Staging::download(vk::Buffer source, std::size_t offset, std::span<std::byte> data) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t done = 0; done < data.size(); done += staging_bytes) {
    const std::size_t size = std::min(staging_bytes, data.size() - done);
    copy(source, buffer_.handle(), {.srcOffset = offset + done, .size = size});
    buffer_.read(0, data.subspan(done, size));
  }
}

VulkanBuffer::VulkanBuffer(BackendPtr backend, const Context& context, Staging* staging, bool always_flushes,
                           std::size_t size)
    : Buffer(std::move(backend), size),
      staging_(staging),
      allocation_(context, size, staging ? Allocation::device_only : Allocation::host_visible) {
  if (always_flushes) allocation_.treat_as_incoherent();
}

void VulkanBuffer::write(std::size_t offset, std::span<const std::byte> data) {
  guarded([&] { staging_ ? staging_->upload(data, handle(), offset) : allocation_.write(offset, data); });
}

void VulkanBuffer::read(std::size_t offset, std::span<std::byte> data) const {
  guarded([&] { staging_ ? staging_->download(handle(), offset, data) : allocation_.read(offset, data); });
}

}  // namespace anygpu::detail::vulkan
