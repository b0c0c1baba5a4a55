// Opening instances and devices, and the extensions that they offer.
#include "devices.hpp"

#include <mutex>
#include <span>
#include <utility>

#include "identities.hpp"
#include "subnormals.hpp"

namespace spy {
namespace {

constexpr std::string_view statistics_extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
constexpr std::string_view subset_extension = "VK_KHR_portability_subset";  // Only beta headers name it.

std::mutex opened_mutex;
std::map<VkInstance, bool> asks_for_portability;
std::map<VkDevice, Enabled> opened_devices;

bool enables(const auto& info, std::string_view extension) {
  return std::count(info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount,
                    extension) > 0;
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  if (enables(*info, VK_EXT_DEBUG_UTILS_EXTENSION_NAME)) report("debug utils");
  const VkResult result = ORIGINAL(vkCreateInstance)(info, allocator, instance);
  if (result != VK_SUCCESS) return result;
  const std::scoped_lock lock(opened_mutex);
  asks_for_portability[*instance] = enables(*info, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME) &&
                                    (info->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR) != 0;
  return result;
}

VkResult list_devices(VkInstance instance, uint32_t* count, VkPhysicalDevice* devices) {
  const std::scoped_lock lock(opened_mutex);
  if (acts_as("portability") && !asks_for_portability.at(instance)) return enumerate({}, count, devices);
  return ORIGINAL(vkEnumeratePhysicalDevices)(instance, count, devices);
}

std::vector<VkExtensionProperties> lavapipe_extensions(VkPhysicalDevice physical) {
  uint32_t count = 0;
  ORIGINAL(vkEnumerateDeviceExtensionProperties)(physical, nullptr, &count, nullptr);
  std::vector<VkExtensionProperties> extensions(count);
  ORIGINAL(vkEnumerateDeviceExtensionProperties)(physical, nullptr, &count, extensions.data());
  return extensions;
}

std::vector<VkExtensionProperties> offered_extensions(VkPhysicalDevice physical) {
  std::vector<VkExtensionProperties> extensions;
  const auto add = [&](std::string_view name) {
    std::ranges::copy(name, extensions.emplace_back(VkExtensionProperties{.specVersion = 1}).extensionName);
  };
  if (const Identity* real = stand_in())
    std::ranges::for_each(real->extensions, add);
  else
    extensions = lavapipe_extensions(physical);
  if (acts_as("statistics")) add(statistics_extension);
  if (acts_as("portability")) add(subset_extension);
  return extensions;
}

bool lists(const std::vector<VkExtensionProperties>& extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](const auto& listed) { return listed.extensionName == name; });
}

VkResult list_extensions(VkPhysicalDevice physical, const char* layer, uint32_t* count,
                         VkExtensionProperties* extensions) {
  if (layer) return ORIGINAL(vkEnumerateDeviceExtensionProperties)(physical, layer, count, extensions);
  return enumerate(offered_extensions(physical), count, extensions);
}

VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR* statistics_feature(const VkDeviceCreateInfo& info) {
  return chained<VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR>(
      &info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);
}

Enabled enabled_by(const VkDeviceCreateInfo& info) {
  const auto* features2 =
      chained<VkPhysicalDeviceFeatures2>(&info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  const VkPhysicalDeviceFeatures* features = features2 ? &features2->features : info.pEnabledFeatures;
  const auto* statistics = statistics_feature(info);
  Enabled enabled{
      .int64 = features && features->shaderInt64,
      .float64 = features && features->shaderFloat64,
      .dots = enables(info, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME),
      .float_controls = enables(info, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME),
      .statistics = enables(info, statistics_extension) && statistics && statistics->pipelineExecutableInfo};
  for (const auto& queues : std::span(info.pQueueCreateInfos, info.queueCreateInfoCount))
    enabled.queues_by_family[queues.queueFamilyIndex] = queues.queueCount;
  return enabled;
}

/// Asks only for what lavapipe has: one queue, its own extensions, and no statistics.
VkResult open_lavapipe(VkPhysicalDevice physical, VkDeviceCreateInfo info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
  if (is_stand_in()) {
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
  }

  std::vector extensions(info.ppEnabledExtensionNames,
                         info.ppEnabledExtensionNames + info.enabledExtensionCount);
  const std::vector<VkExtensionProperties> known = lavapipe_extensions(physical);
  std::erase_if(extensions, [&](const char* name) { return !lists(known, name); });
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  // The chain is the caller's, so the feature is put back.
  auto* statistics = acts_as("statistics") ? statistics_feature(info) : nullptr;
  const VkBool32 wanted = statistics ? std::exchange(statistics->pipelineExecutableInfo, VK_FALSE) : VK_FALSE;
  const VkResult result = ORIGINAL(vkCreateDevice)(physical, &info, allocator, device);
  if (statistics) statistics->pipelineExecutableInfo = wanted;
  return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  if (acts_as("broken")) return VK_ERROR_INITIALIZATION_FAILED;
  if (acts_as("portability") && !enables(*info, subset_extension)) return VK_ERROR_INITIALIZATION_FAILED;
  const std::vector<VkExtensionProperties> offered = offered_extensions(physical);
  for (const char* name : std::span(info->ppEnabledExtensionNames, info->enabledExtensionCount)) {
    if (!lists(offered, name)) return VK_ERROR_EXTENSION_NOT_PRESENT;
  }
  const Enabled enabled = enabled_by(*info);
  if (const Identity* real = stand_in()) {
    if ((enabled.int64 && !real->has_int64) || (enabled.float64 && !real->has_float64))
      return VK_ERROR_FEATURE_NOT_PRESENT;
    for (const auto& [family, count] : enabled.queues_by_family) {
      require(family < real->families.size() && count <= real->families[family].queueCount,
              "a device asks for queues that do not exist");
    }
  }
  const FlushingNewThreads flushing(is_stand_in());
  const VkResult result = open_lavapipe(physical, *info, allocator, device);
  const std::scoped_lock lock(opened_mutex);
  if (result == VK_SUCCESS) opened_devices[*device] = enabled;
  return result;
}

}  // namespace

Enabled enabled_on(VkDevice device) {
  const std::scoped_lock lock(opened_mutex);
  return opened_devices.at(device);
}

std::vector<Hook> device_hooks() {
  return {HOOK(vkCreateInstance, create_instance, always),
          HOOK(vkEnumeratePhysicalDevices, list_devices, always),
          HOOK(vkEnumerateDeviceExtensionProperties, list_extensions, always),
          HOOK(vkCreateDevice, create_device, always)};
}

}  // namespace spy
