#pragma once

#include <array>

#include "spy.hpp"

namespace spy {

/// What a real driver reports, as far as compute work can tell. The names are short for Vulkan's.
struct Identity {
  struct Limits {
    uint32_t group_invocations;
    std::array<uint32_t, 3> group_size, group_count;
    uint32_t shared_bytes, push_bytes, storage_buffers, storage_range, uniform_range, texels;
    VkDeviceSize storage_alignment, uniform_alignment, texel_alignment, atom;
    uint32_t allocations;
    VkDeviceSize allocation_bytes;
    float timestamp_period;
  };

  std::string_view role, name;
  VkPhysicalDeviceType type;
  uint32_t vendor, device, api_version, driver_version;
  VkDriverId driver;
  Limits limits;
  bool has_int64, has_float64, has_fast_dots, has_flush_mode;
  std::vector<std::string_view> extensions;
  std::vector<VkQueueFamilyProperties> families;
  std::vector<VkMemoryHeap> heaps;
  std::vector<VkMemoryType> memory_types;
  VkDeviceSize buffer_alignment;
};

/// The driver that SPY_ACTS_AS names, or null.
const Identity* stand_in();
inline bool is_stand_in() { return stand_in() != nullptr; }

VkMemoryHeap heap_of(const Identity& identity, uint32_t index);
std::array<uint8_t, VK_UUID_SIZE> cache_uuid_of(const Identity& identity);

}  // namespace spy
