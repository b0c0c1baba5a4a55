#pragma once

#include <mutex>

#include "context.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::vulkan {

/// A buffer with memory of its own.
class Allocation {
 public:
  enum Place : std::uint8_t { device_only, host_visible };

  Allocation(const Context& context, std::size_t size, Place place);

  vk::Buffer handle() const { return *buffer_; }
  /// Null unless the host sees the memory, and needs no flushes to.
  std::byte* coherent() const { return needs_flushes_ ? nullptr : mapped_; }
  void treat_as_incoherent() { needs_flushes_ = true; }

  /// Only for `host_visible`.
  void write(std::size_t offset, std::span<const std::byte> data);
  void read(std::size_t offset, std::span<std::byte> data) const;

 private:
  vk::MappedMemoryRange atoms_around(std::size_t offset, std::size_t bytes) const;

  const Context& context_;
  vk::raii::DeviceMemory memory_ = nullptr;
  vk::raii::Buffer buffer_;
  std::byte* mapped_ = nullptr;
  std::size_t size_;
  bool needs_flushes_ = false;
};

/// Moves data to and from memory that the host cannot see, through one reused buffer.
class Staging {
 public:
  explicit Staging(Context& context);

  void upload(std::span<const std::byte> data, vk::Buffer destination, std::size_t offset);
  void download(vk::Buffer source, std::size_t offset, std::span<std::byte> data);

 private:
  void copy(vk::Buffer source, vk::Buffer destination, const vk::BufferCopy& region);

  Context& context_;
  Allocation buffer_;
  std::mutex mutex_;
};

class VulkanBuffer final : public Buffer {
 public:
  /// Without `staging`, the memory is mapped.
  VulkanBuffer(BackendPtr backend, const Context& context, Staging* staging, bool always_flushes,
               std::size_t size);

  vk::Buffer handle() const { return allocation_.handle(); }

  std::byte* mapped() const override { return allocation_.coherent(); }
  void write(std::size_t offset, std::span<const std::byte> data) override;
  void read(std::size_t offset, std::span<std::byte> data) const override;

 private:
  Staging* staging_;
  Allocation allocation_;
};

}  // namespace anygpu::detail::vulkan
