#include "features.hpp"

#include <algorithm>

#include "device/driver_faults.hpp"
#include "device/family.hpp"
#include "device/limits.hpp"

namespace anygpu::detail::vulkan {
namespace {

constexpr const char* statistics_extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
constexpr const char* dots_extension = VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME;
constexpr const char* matrix_extension = VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME;
constexpr const char* float16_extension = VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME;
constexpr const char* bytes_extension = VK_KHR_8BIT_STORAGE_EXTENSION_NAME;
constexpr const char* model_extension = VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME;
constexpr const char* controls_extension = VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME;
constexpr const char* portability_extension = "VK_KHR_portability_subset";
constexpr const char* priority_extension = VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME;

/// Runs from this many threads at once can each have a queue.
constexpr std::uint32_t most_queues = 4;

/// An extension requires its main feature, which is all that is used of it.
bool offers(const vk::raii::PhysicalDevice& physical, std::string_view name) {
  return std::ranges::any_of(
      physical.enumerateDeviceExtensionProperties(),
      [&](const vk::ExtensionProperties& extension) { return extension.extensionName.data() == name; });
}

/// Some drivers that offer them only spell them out.
bool has_fast_dots(const vk::raii::PhysicalDevice& physical) {
  using Dots = vk::PhysicalDeviceShaderIntegerDotProductProperties;
  return physical.getProperties2<vk::PhysicalDeviceProperties2, Dots>()
             .get<Dots>()
             .integerDotProduct4x8BitPackedSignedAccelerated == VK_TRUE;
}

bool has_narrow_stores(const vk::raii::PhysicalDevice& physical) {
  if (!offers(physical, bytes_extension)) return false;
  using Bytes = vk::PhysicalDevice8BitStorageFeatures;
  using Shorts = vk::PhysicalDevice16BitStorageFeatures;
  const auto chain = physical.getFeatures2<vk::PhysicalDeviceFeatures2, Bytes, Shorts>();
  return chain.get<Bytes>().storageBuffer8BitAccess == VK_TRUE &&
         chain.get<Shorts>().storageBuffer16BitAccess == VK_TRUE;
}

bool has_matrix_cores(const vk::raii::PhysicalDevice& physical) {
  if (!offers(physical, matrix_extension) || !offers(physical, float16_extension) ||
      !offers(physical, model_extension))
    return false;
  return std::ranges::any_of(physical.getCooperativeMatrixPropertiesNV(), [](const auto& shape) {
    using Type = vk::ComponentTypeNV;
    return shape.MSize == 16 && shape.NSize == 16 && shape.KSize == 16 && shape.AType == Type::eFloat16 &&
           shape.BType == Type::eFloat16 && shape.CType == Type::eFloat32 && shape.DType == Type::eFloat32 &&
           shape.scope == vk::ScopeNV::eSubgroup;
  });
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
  const Capabilities capabilities{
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
      .matrix_cores =
          subgroups.subgroupSize == 32 && has_matrix_cores(physical) ? Feature::untried : Feature::absent,
  };
  return limited(without_known_faults(capabilities, {"vulkan", properties.vendorID, version}));
}

}  // namespace

FoundDevice describe_device(const vk::raii::PhysicalDevice& physical, std::uint32_t queue_family) {
  using Controls = vk::PhysicalDeviceFloatControlsProperties;
  const Controls controls =
      offers(physical, controls_extension)
          ? physical.getProperties2<vk::PhysicalDeviceProperties2, Controls>().get<Controls>()
          : Controls();
  return {.physical = physical,
          .queue_family = queue_family,
          .queue_count = std::min(physical.getQueueFamilyProperties()[queue_family].queueCount, most_queues),
          .capabilities = capabilities_of(physical),
          .has_statistics = offers(physical, statistics_extension),
          .keeps_special_floats = controls.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
          .keeps_special_doubles = controls.shaderSignedZeroInfNanPreserveFloat64 == VK_TRUE};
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
  vk::PhysicalDeviceCooperativeMatrixFeaturesNV matrices{.cooperativeMatrix = VK_TRUE};
  vk::PhysicalDeviceShaderFloat16Int8Features float16{.shaderFloat16 = VK_TRUE};
  vk::PhysicalDeviceVulkanMemoryModelFeatures model{.vulkanMemoryModel = VK_TRUE};
  vk::PhysicalDevice8BitStorageFeatures bytes{.storageBuffer8BitAccess = VK_TRUE};
  vk::PhysicalDevice16BitStorageFeatures shorts{.storageBuffer16BitAccess = VK_TRUE};
  enable(capabilities.has_narrow_stores, bytes_extension, bytes);
  if (capabilities.has_narrow_stores)
    shorts.pNext = std::exchange(features, &shorts);  // A part of Vulkan 1.1.
  enable(found.has_statistics, statistics_extension, statistics);
  enable(capabilities.byte_dots != Feature::absent, dots_extension, dots);
  enable(capabilities.matrix_cores != Feature::absent, matrix_extension, matrices);
  enable(capabilities.matrix_cores != Feature::absent, float16_extension, float16);
  enable(capabilities.matrix_cores != Feature::absent, model_extension, model);
  if (found.keeps_special_floats || found.keeps_special_doubles) extensions.push_back(controls_extension);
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
