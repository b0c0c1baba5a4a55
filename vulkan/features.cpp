#include "features.hpp"

#include <algorithm>

#include "device/driver_faults.hpp"
#include "device/family.hpp"
#include "device/limits.hpp"
#include "matrices.hpp"

namespace anygpu::detail::vulkan {
namespace {

constexpr const char* statistics_extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
constexpr const char* dots_extension = VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;
constexpr const char* matrix_extension = "VK_KHR_cooperative_matrix";
constexpr const char* subgroups_extension = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
constexpr const char* float16_extension = VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME;
constexpr const char* bytes_extension = VK_KHR_8BIT_STORAGE_EXTENSION_NAME;
constexpr const char* model_extension = VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME;
constexpr const char* controls_extension = VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME;
constexpr const char* portability_extension = "VK_KHR_portability_subset";
constexpr const char* priority_extension = VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME;
constexpr const char* host_memory_extension = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;

/// Runs from this many threads at once can each have a queue.
constexpr std::uint32_t most_queues = 4;

/// An extension requires its main feature, which is all that is used of it.
bool offers(const vk::raii::PhysicalDevice& physical, std::string_view name) {
  return std::ranges::any_of(
      physical.enumerateDeviceExtensionProperties(),
      [&](const vk::ExtensionProperties& extension) { return extension.extensionName.data() == name; });
}

template <class Properties>
Properties properties_of(const vk::raii::PhysicalDevice& physical, std::string_view extension) {
  if (!offers(physical, extension)) return {};
  return physical.getProperties2<vk::PhysicalDeviceProperties2, Properties>().template get<Properties>();
}

template <class Features>
Features features_of(const vk::raii::PhysicalDevice& physical, std::string_view extension) {
  if (!offers(physical, extension)) return {};
  return physical.getFeatures2<vk::PhysicalDeviceFeatures2, Features>().template get<Features>();
}

/// Some drivers that offer them only spell them out.
bool has_fast_dots(const vk::raii::PhysicalDevice& physical) {
  using Dots = vk::PhysicalDeviceShaderIntegerDotProductProperties;
  return properties_of<Dots>(physical, dots_extension).integerDotProduct4x8BitPackedSignedAccelerated ==
         VK_TRUE;
}

bool has_16_bit_storage(const vk::raii::PhysicalDevice& physical) {
  using Shorts = vk::PhysicalDevice16BitStorageFeatures;
  return physical.getFeatures2<vk::PhysicalDeviceFeatures2, Shorts>()
             .get<Shorts>()
             .storageBuffer16BitAccess == VK_TRUE;
}

bool has_narrow_stores(const vk::raii::PhysicalDevice& physical) {
  return has_16_bit_storage(physical) &&
         features_of<vk::PhysicalDevice8BitStorageFeatures>(physical, bytes_extension)
                 .storageBuffer8BitAccess == VK_TRUE;
}

/// Only vendors' extensions tell.
int cores_of(const vk::raii::PhysicalDevice& physical) {
  const auto nvidia = properties_of<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(
      physical, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME);
  const auto amd = properties_of<vk::PhysicalDeviceShaderCoreProperties2AMD>(
      physical, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME);
  const auto arm = properties_of<vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM>(
      physical, VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME);
  return static_cast<int>(std::max({nvidia.shaderSMCount, amd.activeComputeUnitCount, arm.shaderCoreCount}));
}

/// With all that the shader needs beside them.
bool offers_matrices(const vk::raii::PhysicalDevice& physical) {
  const auto types = features_of<vk::PhysicalDeviceShaderFloat16Int8Features>(physical, float16_extension);
  const auto subgroups =
      features_of<vk::PhysicalDeviceSubgroupSizeControlFeatures>(physical, subgroups_extension);
  return offers(physical, matrix_extension) && offers(physical, model_extension) &&
         types.shaderFloat16 == VK_TRUE && types.shaderInt8 == VK_TRUE &&
         subgroups.computeFullSubgroups == VK_TRUE;
}

Capabilities capabilities_of(const vk::raii::PhysicalDevice& physical) {
  const auto chain =
      physical.getProperties2<vk::PhysicalDeviceProperties2, vk::PhysicalDeviceSubgroupProperties,
                              vk::PhysicalDeviceMaintenance3Properties>();
  const vk::PhysicalDeviceProperties& properties = chain.get<vk::PhysicalDeviceProperties2>().properties;
  const vk::PhysicalDeviceLimits& limits = properties.limits;
  const auto& subgroups = chain.get<vk::PhysicalDeviceSubgroupProperties>();
  const bool is_gpu = properties.deviceType != vk::PhysicalDeviceType::eCpu;
  const bool is_discrete = properties.deviceType == vk::PhysicalDeviceType::eDiscreteGpu;
  const Processor processor =
      is_gpu ? gpu_family(properties.vendorID, properties.deviceName.data(), is_discrete) : Processor::cpu;
  const std::array version{VK_API_VERSION_MAJOR(properties.apiVersion),
                           VK_API_VERSION_MINOR(properties.apiVersion),
                           VK_API_VERSION_PATCH(properties.apiVersion)};
  const bool has_dots = offers(physical, dots_extension) && (!is_gpu || has_fast_dots(physical));
  Capabilities capabilities{
      .info = {.name = properties.deviceName.data(),
               .driver =
                   fmt::format("Vulkan {}, driver {:#x}", fmt::join(version, "."), properties.driverVersion),
               .is_gpu = is_gpu,
               .has_int64 = physical.getFeatures().shaderInt64 == VK_TRUE,
               .has_float64 = physical.getFeatures().shaderFloat64 == VK_TRUE,
               .max_buffer_bytes =
                   chain.get<vk::PhysicalDeviceMaintenance3Properties>().maxMemoryAllocationSize,
               .max_group_size = static_cast<int>(
                   std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0])),
               .family = family_name(processor)},
      .processor = processor,
      .is_discrete = is_discrete,
      .vector_alignment = 4,
      .subgroup_size = static_cast<int>(subgroups.subgroupSize),
      .cores = cores_of(physical),
      .max_bindings = static_cast<int>(std::min(limits.maxPerStageDescriptorStorageBuffers, 10U)),
      .max_binding_bytes = std::min<std::uint64_t>(limits.maxStorageBufferRange, max_indexable_bytes),
      .binding_alignment =
          std::max(limits.minStorageBufferOffsetAlignment, limits.minTexelBufferOffsetAlignment),
      .max_shared_bytes = limits.maxComputeSharedMemorySize,
      .max_texels = limits.maxTexelBufferElements,
      .max_groups_per_axis = std::min(limits.maxComputeWorkGroupCount[0], limits.maxComputeWorkGroupCount[1]),
      .has_narrow_stores = has_narrow_stores(physical),
      .has_subgroup_sums =
          static_cast<bool>(subgroups.supportedOperations & vk::SubgroupFeatureFlagBits::eArithmetic),
      .byte_dots = has_dots ? Feature::usable : Feature::absent,
      // Early Adrenos, which lack 16-bit storage, compute float16 wrongly.
      .has_f16_math = has_16_bit_storage(physical) &&
                      features_of<vk::PhysicalDeviceShaderFloat16Int8Features>(physical, float16_extension)
                              .shaderFloat16 == VK_TRUE,
  };
  if (capabilities.has_f16_math && offers_matrices(physical)) find_matrices(physical, capabilities);
  return limited(without_known_faults(capabilities, {"vulkan", properties.vendorID, version}));
}

/// The structure of this type that extends `info`, or one with every feature off.
template <class Features>
Features enabled_in(const vk::DeviceCreateInfo& info) {
  const auto* link = static_cast<const vk::BaseInStructure*>(info.pNext);
  while (link && link->sType != Features::structureType) link = link->pNext;
  return link ? *reinterpret_cast<const Features*>(link) : Features();
}

bool enables(const vk::DeviceCreateInfo& info, std::string_view extension) {
  return std::ranges::count(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount), extension) >
         0;
}

bool enables_matrices([[maybe_unused]] const vk::DeviceCreateInfo& info) {
#ifdef VK_KHR_cooperative_matrix
  const auto core_12 = enabled_in<vk::PhysicalDeviceVulkan12Features>(info);
  return enabled_in<vk::PhysicalDeviceCooperativeMatrixFeaturesKHR>(info).cooperativeMatrix &&
         (core_12.shaderInt8 || enabled_in<vk::PhysicalDeviceShaderFloat16Int8Features>(info).shaderInt8) &&
         (core_12.vulkanMemoryModel ||
          enabled_in<vk::PhysicalDeviceVulkanMemoryModelFeatures>(info).vulkanMemoryModel) &&
         (enabled_in<vk::PhysicalDeviceVulkan13Features>(info).computeFullSubgroups ||
          enabled_in<vk::PhysicalDeviceSubgroupSizeControlFeatures>(info).computeFullSubgroups);
#else
  return false;
#endif
}

}  // namespace

void keep_enabled_features(FoundDevice& found, const vk::DeviceCreateInfo& info) {
  const vk::PhysicalDeviceFeatures core =
      info.pEnabledFeatures ? *info.pEnabledFeatures : enabled_in<vk::PhysicalDeviceFeatures2>(info).features;
  const auto core_12 = enabled_in<vk::PhysicalDeviceVulkan12Features>(info);
  const bool has_shorts = enabled_in<vk::PhysicalDeviceVulkan11Features>(info).storageBuffer16BitAccess ||
                          enabled_in<vk::PhysicalDevice16BitStorageFeatures>(info).storageBuffer16BitAccess;
  const bool has_bytes = core_12.storageBuffer8BitAccess ||
                         enabled_in<vk::PhysicalDevice8BitStorageFeatures>(info).storageBuffer8BitAccess;
  const bool has_halves =
      core_12.shaderFloat16 || enabled_in<vk::PhysicalDeviceShaderFloat16Int8Features>(info).shaderFloat16;
  const bool has_dots =
      enabled_in<vk::PhysicalDeviceVulkan13Features>(info).shaderIntegerDotProduct ||
      enabled_in<vk::PhysicalDeviceShaderIntegerDotProductFeatures>(info).shaderIntegerDotProduct;

  Capabilities& capabilities = found.capabilities;
  capabilities.info.has_int64 &= core.shaderInt64 == VK_TRUE;
  capabilities.info.has_float64 &= core.shaderFloat64 == VK_TRUE;
  capabilities.has_narrow_stores &= has_shorts && has_bytes;
  capabilities.has_f16_math &= has_shorts && has_halves;
  if (!has_dots) capabilities.byte_dots = Feature::absent;
  if (!capabilities.has_f16_math || !enables_matrices(info))
    capabilities.f16_matrices = capabilities.byte_matrices = {};
  found.has_statistics = false;
  if (!enables(info, host_memory_extension)) found.import_alignment = 0;
  if (enables(info, controls_extension)) return;
  found.keeps_special_floats = found.keeps_special_doubles = false;
  found.keeps_special_halves = found.rounds_halves_to_nearest = false;
}

FoundDevice describe_device(const vk::raii::PhysicalDevice& physical, std::uint32_t queue_family) {
  const auto controls =
      properties_of<vk::PhysicalDeviceFloatControlsProperties>(physical, controls_extension);
  const auto host_memory =
      properties_of<vk::PhysicalDeviceExternalMemoryHostPropertiesEXT>(physical, host_memory_extension);
  // A card would fetch each access over its bus.
  const bool is_discrete = physical.getProperties().deviceType == vk::PhysicalDeviceType::eDiscreteGpu;
  return {.physical = physical,
          .queue_family = queue_family,
          .queue_count = std::min(physical.getQueueFamilyProperties()[queue_family].queueCount, most_queues),
          .capabilities = capabilities_of(physical),
          .has_statistics = offers(physical, statistics_extension),
          .import_alignment = is_discrete ? 0 : host_memory.minImportedHostPointerAlignment,
          .keeps_special_floats = controls.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
          .keeps_special_doubles = controls.shaderSignedZeroInfNanPreserveFloat64 == VK_TRUE,
          .keeps_special_halves = controls.shaderSignedZeroInfNanPreserveFloat16 == VK_TRUE,
          .rounds_halves_to_nearest = controls.shaderRoundingModeRTEFloat16 == VK_TRUE};
}

vk::raii::Device open_logical_device(const FoundDevice& found, bool low_priority) {
  const Capabilities& capabilities = found.capabilities;
  std::vector<const char*> extensions;
  void* features = nullptr;
  const auto enable = [&](bool wanted, const char* extension, auto& feature) {
    if (!wanted) return;
    extensions.push_back(extension);
    feature.pNext = std::exchange(features, &feature);
  };
  vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{.pipelineExecutableInfo = VK_TRUE};
  vk::PhysicalDeviceShaderIntegerDotProductFeatures dots{.shaderIntegerDotProduct = VK_TRUE};
  vk::PhysicalDeviceShaderFloat16Int8Features float16{.shaderFloat16 = VK_TRUE,
                                                      .shaderInt8 = capabilities.has_matrix_cores()};
  vk::PhysicalDeviceSubgroupSizeControlFeatures subgroups{.computeFullSubgroups = VK_TRUE};
  vk::PhysicalDeviceVulkanMemoryModelFeatures model{.vulkanMemoryModel = VK_TRUE};
  vk::PhysicalDevice8BitStorageFeatures bytes{.storageBuffer8BitAccess = VK_TRUE};
  vk::PhysicalDevice16BitStorageFeatures shorts{.storageBuffer16BitAccess = VK_TRUE};
  enable(capabilities.has_narrow_stores, bytes_extension, bytes);
  if (capabilities.has_narrow_stores || capabilities.has_f16_math)
    shorts.pNext = std::exchange(features, &shorts);  // A part of Vulkan 1.1.
  enable(found.has_statistics, statistics_extension, statistics);
  enable(capabilities.byte_dots != Feature::absent, dots_extension, dots);
  enable(capabilities.has_f16_math, float16_extension, float16);
  enable(capabilities.has_matrix_cores(), model_extension, model);
  enable(capabilities.has_matrix_cores(), subgroups_extension, subgroups);
#ifdef VK_KHR_cooperative_matrix
  vk::PhysicalDeviceCooperativeMatrixFeaturesKHR matrices{.cooperativeMatrix = VK_TRUE};
  enable(capabilities.has_matrix_cores(), matrix_extension, matrices);
#endif
  if (offers(found.physical, controls_extension)) extensions.push_back(controls_extension);
  if (found.import_alignment > 0) extensions.push_back(host_memory_extension);
  if (offers(found.physical, portability_extension)) extensions.push_back(portability_extension);

  // A queue's own priority counts only within the process.
  const bool yields = low_priority && offers(found.physical, priority_extension);
  if (yields) extensions.push_back(priority_extension);
  const vk::DeviceQueueGlobalPriorityCreateInfoKHR low{.globalPriority = vk::QueueGlobalPriorityKHR::eLow};
  const std::vector<float> priorities(found.queue_count, low_priority ? 0 : 1);
  const vk::DeviceQueueCreateInfo queue{.pNext = yields ? &low : nullptr,
                                        .queueFamilyIndex = found.queue_family,
                                        .queueCount = found.queue_count,
                                        .pQueuePriorities = priorities.data()};
  const vk::PhysicalDeviceFeatures types{.shaderFloat64 = capabilities.info.has_float64,
                                         .shaderInt64 = capabilities.info.has_int64};
  return {found.physical,
          {.pNext = features,
           .queueCreateInfoCount = 1,
           .pQueueCreateInfos = &queue,
           .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
           .ppEnabledExtensionNames = extensions.data(),
           .pEnabledFeatures = &types}};
}

}  // namespace anygpu::detail::vulkan
