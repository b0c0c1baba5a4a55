#include "memory.hpp"

#include <algorithm>

#include "stream.hpp"

namespace anygpu::detail::vulkan {

Allocation::Allocation(Allocator& allocator, std::size_t size, Purpose purpose)
    : allocator_(allocator),
      buffer_(allocator.context().device(), {.size = size, .usage = every_usage}),
      part_(allocator.take(buffer_.getMemoryRequirements(), purpose)),
      size_(size) {
  try {
    buffer_.bindMemory(*part_.block->memory, part_.offset);
    allocator.context().set_name(*buffer_, fmt::format("anygpu buffer of {} bytes", size));
  } catch (...) {
    allocator.give_back(part_);
    throw;
  }
}

Allocation::~Allocation() {
  buffer_.clear();
  allocator_.give_back(part_);
}

std::byte* Allocation::mapped() const {
  return is_host_cached() && is_coherent() ? part_.block->mapped + part_.offset : nullptr;
}

vk::MappedMemoryRange Allocation::atoms_around(std::size_t offset, std::size_t bytes) const {
  const std::size_t atom = allocator_.atom();
  const std::size_t begin = offset / atom * atom;
  const std::size_t end = (offset + bytes + atom - 1) / atom * atom;
  return {.memory = *part_.block->memory, .offset = part_.offset + begin, .size = end - begin};
}

void Allocation::write(std::size_t offset, std::span<const std::byte> data) {
  const vk::raii::Device& device = allocator_.context().device();
  // The flush takes whole atoms, whose other bytes the device may have changed.
  if (!is_coherent()) device.invalidateMappedMemoryRanges(atoms_around(offset, data.size()));
  std::ranges::copy(data, part_.block->mapped + part_.offset + offset);
  if (!is_coherent()) device.flushMappedMemoryRanges(atoms_around(offset, data.size()));
}

void Allocation::read(std::size_t offset, std::span<std::byte> data) const {
  if (!is_coherent())
    allocator_.context().device().invalidateMappedMemoryRanges(atoms_around(offset, data.size()));
  std::copy_n(part_.block->mapped + part_.offset + offset, data.size(), data.data());
}

VulkanBuffer::VulkanBuffer(BackendPtr backend, Allocator& allocator, std::size_t size)
    : Buffer(std::move(backend), size),
      allocator_(allocator),
      allocation_(std::make_unique<Allocation>(allocator, size, Purpose::compute)),
      handle_(allocation_->handle()) {}

VulkanBuffer::VulkanBuffer(BackendPtr backend, Allocator& allocator, vk::Buffer handle, std::size_t size,
                           Loan loan, std::shared_ptr<const void> owner)
    : Buffer(std::move(backend), size, loan),
      allocator_(allocator),
      handle_(handle),
      owner_(std::move(owner)) {}

Allocation* VulkanBuffer::visible_allocation() const {
  return allocation_ && allocation_->is_host_visible() ? allocation_.get() : nullptr;
}

Allocation* VulkanBuffer::cached_allocation() const {
  return allocation_ && allocation_->is_host_cached() ? allocation_.get() : nullptr;
}

std::byte* VulkanBuffer::mapped() const {
  return guarded([&] { return allocation_ ? allocation_->mapped() : nullptr; });
}

const void* VulkanBuffer::callers_handle() const {
  return is_borrowed() ? reinterpret_cast<const void*>(static_cast<VkBuffer>(handle_)) : nullptr;
}

vk::Buffer VulkanBuffer::prefetch_target() {
  Allocation& copy = host_copy_ ? *host_copy_ : host_copy_.emplace(allocator_, size(), Purpose::staging);
  is_prefetched_ = true;
  return copy.handle();
}

void VulkanBuffer::copy_out(std::size_t offset, std::span<std::byte> data) const {
  guarded([&] {
    if (const Allocation* cached = cached_allocation()) return cached->read(offset, data);
    if (is_prefetched_ && host_copy_) return host_copy_->read(offset, data);
    own(*backend()->open_stream()).download(handle(), offset, data);
  });
}

}  // namespace anygpu::detail::vulkan
