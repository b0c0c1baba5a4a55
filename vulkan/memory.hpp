#pragma once

#include <optional>

#include "allocator.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::vulkan {

inline constexpr vk::BufferUsageFlags every_usage =
    vk::BufferUsageFlags(anygpu::vulkan::buffer_usage) | vk::BufferUsageFlagBits::eUniformBuffer;

/// A VkBuffer with its part of a block of memory.
class Allocation : Pinned {
 public:
  Allocation(Allocator& allocator, std::size_t size, Purpose purpose);
  ~Allocation() override;

  vk::Buffer handle() const { return *buffer_; }
  std::size_t size() const { return size_; }

  bool is_host_visible() const { return part_.block->mapped != nullptr; }
  bool is_host_cached() const { return has(vk::MemoryPropertyFlagBits::eHostCached); }
  /// Null unless the host can use the memory as if it were its own.
  std::byte* mapped() const;

  /// Only if it is visible to the host.
  void write(std::size_t offset, std::span<const std::byte> data);
  void read(std::size_t offset, std::span<std::byte> data) const;

 private:
  bool has(vk::MemoryPropertyFlags property) const {
    return static_cast<bool>(part_.block->properties & property);
  }
  bool is_coherent() const { return has(vk::MemoryPropertyFlagBits::eHostCoherent); }
  vk::MappedMemoryRange atoms_around(std::size_t offset, std::size_t bytes) const;

  Allocator& allocator_;
  vk::raii::Buffer buffer_;
  Allocator::Part part_;
  std::size_t size_;
};

class VulkanBuffer final : public Buffer {
 public:
  VulkanBuffer(BackendPtr backend, Allocator& allocator, std::size_t size);
  /// Stands for a buffer that is not the allocator's, and keeps `owner` for as long.
  VulkanBuffer(BackendPtr backend, Allocator& allocator, vk::Buffer handle, std::size_t size, Loan loan,
               std::shared_ptr<const void> owner = {});

  vk::Buffer handle() const { return handle_; }
  /// Each is null unless the host can reach the buffer's memory in that way.
  Allocation* visible_allocation() const;
  Allocation* cached_allocation() const;

  std::byte* mapped() const override;
  const void* callers_handle() const override;

  /// Staging memory to which the caller will copy the contents, and from which they are read until
  /// `forget_prefetched`.
  vk::Buffer prefetch_target();
  void forget_prefetched() { is_prefetched_ = false; }

 private:
  void copy_out(std::size_t offset, std::span<std::byte> data) const override;

  Allocator& allocator_;
  std::unique_ptr<Allocation> allocation_;
  vk::Buffer handle_;
  std::shared_ptr<const void> owner_;
  std::optional<Allocation> host_copy_;
  bool is_prefetched_ = false;
};

inline VulkanBuffer& own(Buffer& buffer) { return static_cast<VulkanBuffer&>(buffer); }

}  // namespace anygpu::detail::vulkan
