// The figures of real drivers. No report gives a buffer's alignment, so those values are unsourced.
#include "identities.hpp"

#include <cstdlib>

namespace spy {
namespace {

constexpr uint32_t unlimited = UINT32_MAX;
constexpr VkDeviceSize mib = 1 << 20;

constexpr VkQueueFlags transfer_queue = VK_QUEUE_TRANSFER_BIT;
constexpr VkQueueFlags compute_queue = transfer_queue | VK_QUEUE_COMPUTE_BIT;
constexpr VkQueueFlags graphics_queue = compute_queue | VK_QUEUE_GRAPHICS_BIT;

constexpr VkMemoryHeapFlags local_heap = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags visible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
constexpr VkMemoryPropertyFlags coherent = visible | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags cached = visible | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags amd_only =
    VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;

// Only extensions that bear on compute work, and that lavapipe can execute or ignore. That leaves out
// cooperative matrices.
std::vector<std::string_view> phone_extensions() {
  return {VK_KHR_8BIT_STORAGE_EXTENSION_NAME,          VK_KHR_16BIT_STORAGE_EXTENSION_NAME,
          VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME,     VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME,
          VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME};
}

std::vector<std::string_view> desktop_extensions() {
  std::vector<std::string_view> extensions = phone_extensions();
  extensions.emplace_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  extensions.emplace_back(VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME);
  return extensions;
}

// github.com/heintjepeintje/nexus, vulkaninfo.txt at ee16058, GPU0: driver 561.09. Its three families for
// video and optical flow are left out.
Identity geforce() {
  return {.role = "nvidia",
          .name = "NVIDIA GeForce RTX 3060 Ti",
          .type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
          .vendor = 0x10de,
          .device = 0x2489,
          .api_version = VK_MAKE_API_VERSION(0, 1, 3, 280),
          .driver_version = 2353152000,
          .driver = VK_DRIVER_ID_NVIDIA_PROPRIETARY,
          .limits = {.group_invocations = 1024,
                     .group_size = {1024, 1024, 64},
                     .group_count = {INT32_MAX, 65535, 65535},
                     .shared_bytes = 49152,
                     .push_bytes = 256,
                     .storage_buffers = 1 << 20,
                     .storage_range = unlimited,
                     .uniform_range = 65536,
                     .texels = 1 << 27,
                     .storage_alignment = 16,
                     .uniform_alignment = 64,
                     .texel_alignment = 16,
                     .atom = 64,
                     .allocations = unlimited,
                     .allocation_bytes = 4094 * mib,
                     .timestamp_period = 1},
          .has_int64 = true,
          .has_float64 = true,
          .has_fast_dots = true,
          .has_flush_mode = false,
          .extensions = desktop_extensions(),
          .families = {{graphics_queue, 16, 64}, {transfer_queue, 2, 64}, {compute_queue, 8, 64}},
          .heaps = {{8024 * mib, local_heap}, {8237154304, 0}},
          .memory_types =
              {{0, 1}, {local, 0}, {local, 0}, {coherent, 1}, {coherent | cached, 1}, {local | coherent, 0}},
          .buffer_alignment = 256};
}

// github.com/heroseh/hcc-amd-vulkan-driver-crash, vulkaninfo.txt at c9dafe7: AMD's own driver, 23.3.1.
Identity radeon() {
  return {.role = "amd",
          .name = "AMD Radeon RX 6600",
          .type = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
          .vendor = 0x1002,
          .device = 0x73ff,
          .api_version = VK_MAKE_API_VERSION(0, 1, 3, 237),
          .driver_version = 0x8000fa,
          .driver = VK_DRIVER_ID_AMD_PROPRIETARY,
          .limits = {.group_invocations = 1024,
                     .group_size = {1024, 1024, 1024},
                     .group_count = {65535, 65535, 65535},
                     .shared_bytes = 65536,
                     .push_bytes = 128,
                     .storage_buffers = unlimited,
                     .storage_range = unlimited,
                     .uniform_range = unlimited,
                     .texels = unlimited,
                     .storage_alignment = 4,
                     .uniform_alignment = 16,
                     .texel_alignment = 4,
                     .atom = 128,
                     .allocations = 4096,
                     .allocation_bytes = 2048 * mib,
                     .timestamp_period = 10},
          .has_int64 = true,
          .has_float64 = true,
          .has_fast_dots = true,
          .has_flush_mode = true,
          .extensions = desktop_extensions(),
          .families = {{graphics_queue, 1, 64}, {compute_queue, 2, 64}, {transfer_queue, 2, 64}},
          .heaps = {{7920 * mib, local_heap}, {16072 * mib, 0}, {256 * mib, local_heap}},
          .memory_types = {{local, 0},
                           {coherent, 1},
                           {local | coherent, 2},
                           {coherent | cached, 1},
                           {amd_only | local, 0},
                           {amd_only | coherent, 1},
                           {amd_only | local | coherent, 2},
                           {amd_only | coherent | cached, 1}},
          .buffer_alignment = 256};
}

// github.com/heintjepeintje/nexus, vulkaninfo.txt at ee16058, GPU1: AMD's own driver, 23.19.10.11. What is
// not set here is the same in both reports, except that this one lists the eight memory types twice.
Identity radeon_apu() {
  Identity apu = radeon();
  apu.role = "amd-apu";
  apu.name = "AMD Radeon(TM) Graphics";
  apu.type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  apu.device = 0x1638;
  apu.api_version = VK_MAKE_API_VERSION(0, 1, 3, 260);
  apu.driver_version = 0x800117;
  apu.limits.group_count[0] = unlimited;
  apu.limits.shared_bytes = 32768;
  apu.has_fast_dots = false;
  apu.families[2].queueCount = 1;
  apu.heaps = {{256 * mib, local_heap}, {7599 * mib, 0}, {256 * mib, local_heap}};
  return apu;
}

// github.com/azhirnov/as-en, AE/engine/tools/device_info/mobile/PVR-B-1.1.170.json: gpuinfo.org's export
// for the Infinix X6852. It omits the name, type, device id and memory, so those are unsourced. The cached
// type that is not coherent follows another phone's vulkaninfo, in termux/termux-packages#7165.
Identity powervr() {
  return {.role = "phone",
          .name = "PowerVR B-Series BXM-8-256",
          .type = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
          .vendor = 0x1010,
          .device = 0x35010101,
          .api_version = VK_MAKE_API_VERSION(0, 1, 1, 170),
          .driver_version = 6133110,
          .driver = VK_DRIVER_ID_IMAGINATION_PROPRIETARY,
          .limits = {.group_invocations = 512,
                     .group_size = {512, 512, 64},
                     .group_count = {65536, 65536, 65536},
                     .shared_bytes = 16384,
                     .push_bytes = 128,
                     .storage_buffers = unlimited,
                     .storage_range = 128 * mib,
                     .uniform_range = 128 * mib,
                     .texels = 65536,
                     .storage_alignment = 4,
                     .uniform_alignment = 4,
                     .texel_alignment = 4,
                     .atom = 64,
                     .allocations = unlimited,
                     .allocation_bytes = 1024 * mib,
                     .timestamp_period = 0},
          .has_int64 = true,
          .has_float64 = false,
          .has_fast_dots = false,
          .has_flush_mode = true,
          .extensions = phone_extensions(),
          .families = {{graphics_queue, 2, 0}},
          .heaps = {{4096 * mib, local_heap}},
          .memory_types = {{local, 0}, {local | coherent, 0}, {local | cached, 0}},
          .buffer_alignment = 64};
}

}  // namespace

const Identity* stand_in() {
  static const std::array identities{geforce(), radeon(), radeon_apu(), powervr()};
  for (const Identity& identity : identities) {
    if (acts_as(identity.role)) return &identity;
  }
  return nullptr;
}

VkMemoryHeap heap_of(const Identity& identity, uint32_t index) {
  VkMemoryHeap heap = identity.heaps[index];
  const char* size = std::getenv("SPY_HEAP_MIB");
  if (size && heap.flags == local_heap) heap.size = std::strtoull(size, nullptr, 10) * mib;
  return heap;
}

std::array<uint8_t, VK_UUID_SIZE> cache_uuid_of(const Identity& identity) {
  std::array<uint8_t, VK_UUID_SIZE> uuid{};
  std::ranges::copy(identity.role.substr(0, uuid.size()), uuid.begin());
  return uuid;
}

}  // namespace spy
