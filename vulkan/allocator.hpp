#pragma once

#include <list>
#include <mutex>

#include "context.hpp"
#include "device/free_list.hpp"

namespace anygpu::detail::vulkan {

enum class Purpose : std::uint8_t {
  compute,  ///< Kernels work in it.
  staging,  ///< Data passes through it to and from the host.
};

/// Hands out parts of a few large blocks of memory. Many drivers allow only 4,096 allocations, and each is
/// slow.
class Allocator {
 public:
  struct Block {
    std::uint32_t type;
    vk::MemoryPropertyFlags properties;
    vk::raii::DeviceMemory memory;
    std::byte* mapped;  ///< Null unless the host can see it.
    std::size_t size;
    FreeList unused;
    std::size_t parts = 0;
  };

  /// It starts and ends on an atom of non-coherent memory, so flushing it never touches its neighbours.
  struct Part {
    Block* block;
    std::size_t offset;
    std::size_t size;
  };

  explicit Allocator(const Context& context);

  const Context& context() const { return context_; }
  /// The unit in which non-coherent memory is flushed.
  std::size_t atom() const { return atom_; }

  /// From the best type of memory that has room. Throws DeviceError if none has.
  Part take(const vk::MemoryRequirements& needs, Purpose purpose);
  void give_back(const Part& part);

 private:
  std::vector<std::uint32_t> types_for(std::uint32_t allowed, Purpose purpose) const;
  std::optional<Part> take_of_type(std::uint32_t type, std::size_t size);
  bool add_block(std::uint32_t type, std::size_t size);

  const Context& context_;
  vk::PhysicalDeviceMemoryProperties memory_;
  std::size_t atom_;
  std::list<Block> blocks_;
  std::mutex mutex_;
};

}  // namespace anygpu::detail::vulkan
