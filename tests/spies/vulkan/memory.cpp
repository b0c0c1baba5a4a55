// Makes lavapipe's one type of memory, which is mappable, coherent and endless, behave as the reported types.
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "identities.hpp"

namespace spy {
namespace {

constexpr size_t most_allocations = 4096;  // All that Vulkan promises, whatever a driver reports.
constexpr uint8_t garbage = 0xff;

struct Allocation {
  VkMemoryType type;
  std::span<uint8_t> bytes;         // What the device sees.
  std::vector<uint8_t> host_cache;  // What the host sees instead, if the type is not coherent.
  bool is_mapped;

  void spoil(VkDeviceSize offset, VkDeviceSize size) {
    std::memset(&bytes[offset], garbage, size);
    if (!host_cache.empty()) std::memset(&host_cache[offset], garbage, size);
  }
};

std::mutex memory_mutex;
std::map<VkDevice, std::map<VkDeviceMemory, Allocation>> allocations;
std::array<VkDeviceSize, VK_MAX_MEMORY_HEAPS> heap_usage;

bool imitates_memory() { return is_stand_in() || acts_as("garbage"); }

bool has(VkMemoryType type, VkMemoryPropertyFlags flag) { return (type.propertyFlags & flag) != 0; }

VkMemoryType type_at(uint32_t index) {
  const Identity* real = stand_in();
  if (!real) return {VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, 0};
  require(index < real->memory_types.size(), "no such type of memory");
  require(!has(real->memory_types[index], VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD),
          "this type of memory needs the feature deviceCoherentMemory");
  return real->memory_types[index];
}

VkResult allocate(VkDevice device, const VkMemoryAllocateInfo* info, const VkAllocationCallbacks* allocator,
                  VkDeviceMemory* memory) {
  report("allocate type ", std::to_string(info->memoryTypeIndex));
  if (!imitates_memory()) return ORIGINAL(vkAllocateMemory)(device, info, allocator, memory);
  const VkMemoryType type = type_at(info->memoryTypeIndex);
  const VkDeviceSize size = info->allocationSize;
  const std::scoped_lock lock(memory_mutex);
  if (const Identity* real = stand_in()) {
    if (allocations[device].size() >= most_allocations) return VK_ERROR_TOO_MANY_OBJECTS;
    if (size > real->limits.allocation_bytes ||
        heap_usage[type.heapIndex] + size > heap_of(*real, type.heapIndex).size)
      return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  VkMemoryAllocateInfo plain = *info;
  plain.memoryTypeIndex = 0;
  const VkResult result = ORIGINAL(vkAllocateMemory)(device, &plain, allocator, memory);
  if (result != VK_SUCCESS) return result;

  void* bytes = nullptr;
  ORIGINAL(vkMapMemory)(device, *memory, 0, VK_WHOLE_SIZE, 0, &bytes);
  Allocation& allocation = allocations[device][*memory] = {type, {static_cast<uint8_t*>(bytes), size}};
  if (has(type, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) && !has(type, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
    allocation.host_cache.resize(size);
  allocation.spoil(0, size);
  heap_usage[type.heapIndex] += size;
  return result;
}

void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
  if (!memory) return;
  report("free");
  const std::scoped_lock lock(memory_mutex);
  if (const auto freed = allocations[device].extract(memory))
    heap_usage[freed.mapped().type.heapIndex] -= freed.mapped().bytes.size();
  ORIGINAL(vkFreeMemory)(device, memory, allocator);
}

VkResult map_memory(VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize,
                    VkMemoryMapFlags, void** data) {
  const std::scoped_lock lock(memory_mutex);
  Allocation& allocation = allocations[device].at(memory);
  if (!has(allocation.type, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT)) return VK_ERROR_MEMORY_MAP_FAILED;
  require(!allocation.is_mapped, "memory is mapped twice");
  allocation.is_mapped = true;
  *data = allocation.host_cache.empty() ? &allocation.bytes[offset] : &allocation.host_cache[offset];
  return VK_SUCCESS;
}

void unmap_memory(VkDevice device, VkDeviceMemory memory) {
  const std::scoped_lock lock(memory_mutex);
  allocations[device].at(memory).is_mapped = false;
}

template <bool to_device>
VkResult synchronize(VkDevice device, uint32_t count, const VkMappedMemoryRange* ranges) {
  const VkDeviceSize atom = stand_in()->limits.atom;
  const std::scoped_lock lock(memory_mutex);
  for (const VkMappedMemoryRange& range : std::span(ranges, count)) {
    Allocation& allocation = allocations[device].at(range.memory);
    const VkDeviceSize total = allocation.bytes.size();
    const VkDeviceSize end = range.size == VK_WHOLE_SIZE ? total : range.offset + range.size;
    require(allocation.is_mapped && range.offset < end && end <= total, "a range is not in mapped memory");
    require(range.offset % atom == 0 && (end % atom == 0 || end == total), "a range splits an atom");
    if (allocation.host_cache.empty()) continue;
    uint8_t* on_device = &allocation.bytes[range.offset];
    uint8_t* on_host = &allocation.host_cache[range.offset];
    std::memcpy(to_device ? on_device : on_host, to_device ? on_host : on_device, end - range.offset);
  }
  return VK_SUCCESS;
}

void get_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* needs) {
  ORIGINAL(vkGetBufferMemoryRequirements)(device, buffer, needs);
  if (const Identity* real = stand_in()) {
    needs->alignment = real->buffer_alignment;
    needs->memoryTypeBits = (1U << real->memory_types.size()) - 1;
  }
}

void get_requirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                       VkMemoryRequirements2* needs) {
  ORIGINAL(vkGetBufferMemoryRequirements2)(device, info, needs);
  get_requirements(device, info->buffer, &needs->memoryRequirements);
}

VkResult bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
  VkMemoryRequirements needs;
  get_requirements(device, buffer, &needs);
  const std::scoped_lock lock(memory_mutex);
  Allocation& allocation = allocations[device].at(memory);
  require(offset % needs.alignment == 0, "a buffer is misaligned in its memory");
  require(offset + needs.size <= allocation.bytes.size(), "a buffer ends beyond its memory");
  // Otherwise a reused range would hold what its last buffer left there, which is often just right.
  allocation.spoil(offset, needs.size);
  return ORIGINAL(vkBindBufferMemory)(device, buffer, memory, offset);
}

VkResult bind_buffers(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo* infos) {
  for (const VkBindBufferMemoryInfo& info : std::span(infos, count)) {
    const VkResult result = bind_buffer(device, info.buffer, info.memory, info.memoryOffset);
    if (result != VK_SUCCESS) return result;
  }
  return VK_SUCCESS;
}

}  // namespace

std::vector<Hook> memory_hooks() {
  return {HOOK(vkAllocateMemory, allocate, always),
          HOOK(vkFreeMemory, free_memory, always),
          HOOK(vkMapMemory, map_memory, imitates_memory),
          HOOK(vkUnmapMemory, unmap_memory, imitates_memory),
          HOOK(vkFlushMappedMemoryRanges, synchronize<true>, is_stand_in),
          HOOK(vkInvalidateMappedMemoryRanges, synchronize<false>, is_stand_in),
          HOOK(vkGetBufferMemoryRequirements, get_requirements, is_stand_in),
          HOOK(vkGetBufferMemoryRequirements2, get_requirements2, is_stand_in),
          HOOK(vkBindBufferMemory, bind_buffer, imitates_memory),
          HOOK(vkBindBufferMemory2, bind_buffers, imitates_memory)};
}

}  // namespace spy
