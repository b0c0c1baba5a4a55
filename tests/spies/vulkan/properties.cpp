// What a physical device says about itself. The size of a subgroup stays lavapipe's, since shaders see it.
#include <cstdio>
#include <string>

#include "identities.hpp"
#include "profiles.hpp"

namespace spy {
namespace {

/// For a limit beyond which lavapipe cannot execute.
template <class Number>
void lower(Number& lavapipes, Number real) {
  lavapipes = std::min(lavapipes, real);
}

void disguise(VkPhysicalDeviceLimits& limits, const Identity::Limits& real) {
  limits.maxComputeWorkGroupInvocations = real.group_invocations;
  std::ranges::copy(real.group_size, limits.maxComputeWorkGroupSize);
  std::ranges::copy(real.group_count, limits.maxComputeWorkGroupCount);
  limits.maxComputeSharedMemorySize = real.shared_bytes;
  limits.minStorageBufferOffsetAlignment = real.storage_alignment;
  limits.minUniformBufferOffsetAlignment = real.uniform_alignment;
  limits.minTexelBufferOffsetAlignment = real.texel_alignment;
  limits.nonCoherentAtomSize = real.atom;
  limits.maxMemoryAllocationCount = real.allocations;
  limits.timestampPeriod = real.timestamp_period;
  limits.timestampComputeAndGraphics = real.timestamp_period > 0;
  lower(limits.maxPushConstantsSize, real.push_bytes);
  lower(limits.maxPerStageDescriptorStorageBuffers, real.storage_buffers);
  lower(limits.maxStorageBufferRange, real.storage_range);
  lower(limits.maxUniformBufferRange, real.uniform_range);
  lower(limits.maxTexelBufferElements, real.texels);
}

void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
  ORIGINAL(vkGetPhysicalDeviceProperties)(physical, properties);
  if (const Identity* real = stand_in()) {
    // lavapipe cuts long loops short in any disguise, and anygpu knows that fault by this name.
    std::snprintf(properties->deviceName, sizeof properties->deviceName, "%s (imitated on llvmpipe)",
                  std::string(real->name).c_str());
    properties->deviceType = real->type;
    properties->vendorID = real->vendor;
    properties->deviceID = real->device;
    properties->apiVersion = real->api_version;
    properties->driverVersion = real->driver_version;
    std::ranges::copy(cache_uuid_of(*real), properties->pipelineCacheUUID);
    disguise(properties->limits, real->limits);
  }
  if (acts_as("narrow-clock")) properties->limits.timestampPeriod = narrow_period;
}

/// Applies `change` to a structure that extends `head`, and to the one that took it in with a later version.
template <class Early, class Late>
void change_both(void* head, VkStructureType early_type, VkStructureType late_type, auto change) {
  if (auto* early = chained<Early>(head, early_type)) change(*early);
  if (auto* late = chained<Late>(head, late_type)) change(*late);
}

void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* properties) {
  ORIGINAL(vkGetPhysicalDeviceProperties2)(physical, properties);
  get_properties(physical, &properties->properties);
  const Identity* real = stand_in();
  if (!real) return;
  change_both<VkPhysicalDeviceMaintenance3Properties, VkPhysicalDeviceVulkan11Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
      [&](auto& limits) { lower(limits.maxMemoryAllocationSize, real->limits.allocation_bytes); });
  change_both<VkPhysicalDeviceDriverProperties, VkPhysicalDeviceVulkan12Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
      [&](auto& driver) { driver.driverID = real->driver; });
  // No stand-in can keep subnormals or round towards zero, whatever the real driver offers.
  change_both<VkPhysicalDeviceFloatControlsProperties, VkPhysicalDeviceVulkan12Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES,
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES, [&](auto& modes) {
        modes.shaderSignedZeroInfNanPreserveFloat32 = modes.shaderSignedZeroInfNanPreserveFloat64 = VK_TRUE;
        modes.shaderRoundingModeRTEFloat32 = modes.shaderRoundingModeRTEFloat64 = VK_TRUE;
        modes.shaderDenormFlushToZeroFloat32 = modes.shaderDenormFlushToZeroFloat64 = real->has_flush_mode;
        modes.shaderDenormPreserveFloat32 = modes.shaderDenormPreserveFloat64 = VK_FALSE;
        modes.shaderRoundingModeRTZFloat32 = modes.shaderRoundingModeRTZFloat64 = VK_FALSE;
      });
  change_both<VkPhysicalDeviceShaderIntegerDotProductProperties, VkPhysicalDeviceVulkan13Properties>(
      properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_PROPERTIES,
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES,
      [&](auto& dots) { dots.integerDotProduct4x8BitPackedSignedAccelerated = real->has_fast_dots; });
}

void get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures* features) {
  ORIGINAL(vkGetPhysicalDeviceFeatures)(physical, features);
  features->shaderInt64 = stand_in()->has_int64;
  features->shaderFloat64 = stand_in()->has_float64;
}

void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  ORIGINAL(vkGetPhysicalDeviceFeatures2)(physical, features);
  get_features(physical, &features->features);
  change_both<VkPhysicalDeviceShaderIntegerDotProductFeatures, VkPhysicalDeviceVulkan13Features>(
      features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, [](auto& dots) {
        dots.shaderIntegerDotProduct =
            std::ranges::count(stand_in()->extensions, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME) > 0;
      });
}

void get_memory(VkPhysicalDevice, VkPhysicalDeviceMemoryProperties* memory) {
  const Identity& real = *stand_in();
  memory->memoryTypeCount = real.memory_types.size();
  std::ranges::copy(real.memory_types, memory->memoryTypes);
  memory->memoryHeapCount = real.heaps.size();
  for (uint32_t i = 0; i < real.heaps.size(); ++i) memory->memoryHeaps[i] = heap_of(real, i);
}

void get_memory2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2* memory) {
  get_memory(physical, &memory->memoryProperties);
}

void get_families(VkPhysicalDevice physical, uint32_t* count, VkQueueFamilyProperties* families) {
  if (const Identity* real = stand_in())
    enumerate(real->families, count, families);
  else
    ORIGINAL(vkGetPhysicalDeviceQueueFamilyProperties)(physical, count, families);
  for (uint32_t i = 0; families && i < *count; ++i) {
    if (acts_as("no-timestamps")) families[i].timestampValidBits = 0;
    if (acts_as("narrow-clock")) families[i].timestampValidBits = narrow_bits;
  }
}

void get_families2(VkPhysicalDevice physical, uint32_t* count, VkQueueFamilyProperties2* families) {
  if (!families) return get_families(physical, count, nullptr);
  std::vector<VkQueueFamilyProperties> plain(*count);
  if (!plain.empty()) get_families(physical, count, plain.data());
  for (uint32_t i = 0; i < *count; ++i) families[i].queueFamilyProperties = plain[i];
}

}  // namespace

std::vector<Hook> property_hooks() {
  return {HOOK(vkGetPhysicalDeviceProperties, get_properties, always),
          HOOK(vkGetPhysicalDeviceProperties2, get_properties2, always),
          HOOK(vkGetPhysicalDeviceFeatures, get_features, is_stand_in),
          HOOK(vkGetPhysicalDeviceFeatures2, get_features2, is_stand_in),
          HOOK(vkGetPhysicalDeviceMemoryProperties, get_memory, is_stand_in),
          HOOK(vkGetPhysicalDeviceMemoryProperties2, get_memory2, is_stand_in),
          HOOK(vkGetPhysicalDeviceQueueFamilyProperties, get_families, always),
          HOOK(vkGetPhysicalDeviceQueueFamilyProperties2, get_families2, always)};
}

}  // namespace spy
