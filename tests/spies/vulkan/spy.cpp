// Stands before the Vulkan loader, and reports on standard error what a profile asks of the driver.
// SPY_ACTS_AS makes the driver seem like another:
//
//   no-timestamps   its queues have no valid timestamp bits
//   narrow-clock    timestamps have 36 bits and a period of 4 ns, lie 1,000 ticks apart, and wrap at once
//   statistics      it offers pipeline statistics
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <vulkan/vulkan.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace {

constexpr int narrow_bits = 36;
constexpr std::string_view statistics_extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;

std::map<std::string, PFN_vkVoidFunction, std::less<>> originals;
std::set<VkPipeline> capturing;
bool statistics_enabled = false;

#define ORIGINAL(name) reinterpret_cast<PFN_##name>(originals.at(#name))

bool acts_as(std::string_view role) {
  const char* given = std::getenv("SPY_ACTS_AS");
  return given && given == role;
}

void report(const char* what, const char* detail = "") { std::fprintf(stderr, "spy: %s%s\n", what, detail); }

VkResult create_query_pool(VkDevice device, const VkQueryPoolCreateInfo* info,
                           const VkAllocationCallbacks* allocator, VkQueryPool* pool) {
  report("timer");
  return ORIGINAL(vkCreateQueryPool)(device, info, allocator, pool);
}

void write_timestamp(VkCommandBuffer commands, VkPipelineStageFlagBits stage, VkQueryPool pool,
                     uint32_t query) {
  report("timestamp");
  ORIGINAL(vkCmdWriteTimestamp)(commands, stage, pool, query);
}

void dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  report("launch");
  ORIGINAL(vkCmdDispatch)(commands, x, y, z);
}

void begin_label(VkCommandBuffer commands, const VkDebugUtilsLabelEXT* label) {
  report("label ", label->pLabelName);
  ORIGINAL(vkCmdBeginDebugUtilsLabelEXT)(commands, label);
}

VkResult set_name(VkDevice device, const VkDebugUtilsObjectNameInfoEXT* info) {
  report("name ", info->pObjectName);
  return ORIGINAL(vkSetDebugUtilsObjectNameEXT)(device, info);
}

void get_families(VkPhysicalDevice physical, uint32_t* count, VkQueueFamilyProperties* families) {
  ORIGINAL(vkGetPhysicalDeviceQueueFamilyProperties)(physical, count, families);
  for (uint32_t i = 0; families && i < *count; ++i) {
    if (acts_as("no-timestamps")) families[i].timestampValidBits = 0;
    if (acts_as("narrow-clock")) families[i].timestampValidBits = narrow_bits;
  }
}

void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
  ORIGINAL(vkGetPhysicalDeviceProperties)(physical, properties);
  if (acts_as("narrow-clock")) properties->limits.timestampPeriod = 4;
}

VkResult get_results(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                     void* data, VkDeviceSize stride, VkQueryResultFlags flags) {
  const VkResult result =
      ORIGINAL(vkGetQueryPoolResults)(device, pool, first, count, size, data, stride, flags);
  for (uint64_t i = 0; acts_as("narrow-clock") && i < count; ++i)
    static_cast<uint64_t*>(data)[i] = (1000 * i - 500) % (uint64_t{1} << narrow_bits);
  return result;
}

VkResult list_extensions(VkPhysicalDevice physical, const char* layer, uint32_t* count,
                         VkExtensionProperties* extensions) {
  if (!acts_as("statistics"))
    return ORIGINAL(vkEnumerateDeviceExtensionProperties)(physical, layer, count, extensions);
  *count = 1;
  if (extensions) *extensions = {VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, 1};
  return VK_SUCCESS;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  VkDeviceCreateInfo plain = *info;
  if (acts_as("statistics")) {
    statistics_enabled = info->pNext && info->enabledExtensionCount > 0 &&
                         info->ppEnabledExtensionNames[0] == statistics_extension;
    plain.pNext = nullptr;
    plain.enabledExtensionCount = 0;
  }
  return ORIGINAL(vkCreateDevice)(physical, &plain, allocator, device);
}

VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                          const VkComputePipelineCreateInfo* infos, const VkAllocationCallbacks* allocator,
                          VkPipeline* pipelines) {
  const VkResult result =
      ORIGINAL(vkCreateComputePipelines)(device, cache, count, infos, allocator, pipelines);
  for (uint32_t i = 0; i < count; ++i) {
    capturing.erase(pipelines[i]);
    if ((infos[i].flags & VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR) == 0) continue;
    report("capture");
    capturing.insert(pipelines[i]);
  }
  return result;
}

VkResult get_executables(VkDevice, const VkPipelineInfoKHR*, uint32_t* count,
                         VkPipelineExecutablePropertiesKHR*) {
  *count = 1;
  return VK_SUCCESS;
}

VkResult get_statistics(VkDevice, const VkPipelineExecutableInfoKHR* info, uint32_t* count,
                        VkPipelineExecutableStatisticKHR* statistics) {
  if (!statistics_enabled || !capturing.contains(info->pipeline)) return VK_ERROR_UNKNOWN;
  *count = 3;
  if (!statistics) return VK_SUCCESS;
  constexpr VkStructureType type = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
  statistics[0] = {type,       nullptr, "VGPRs", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR,
                   {.u64 = 48}};
  statistics[1] = {type,      nullptr, "Spills", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR,
                   {.i64 = 3}};
  statistics[2] = {type,        nullptr, "Busy", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR,
                   {.f64 = 0.5}};
  return VK_SUCCESS;
}

PFN_vkVoidFunction get_device_function(VkDevice device, const char* name);

template <class Function>
PFN_vkVoidFunction erased(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

PFN_vkVoidFunction intercepted(std::string_view name, PFN_vkVoidFunction original) {
  static const std::map<std::string_view, PFN_vkVoidFunction> spies{
      {"vkGetDeviceProcAddr", erased(get_device_function)},
      {"vkCreateQueryPool", erased(create_query_pool)},
      {"vkCmdWriteTimestamp", erased(write_timestamp)},
      {"vkCmdDispatch", erased(dispatch)},
      {"vkCmdBeginDebugUtilsLabelEXT", erased(begin_label)},
      {"vkSetDebugUtilsObjectNameEXT", erased(set_name)},
      {"vkGetPhysicalDeviceQueueFamilyProperties", erased(get_families)},
      {"vkGetPhysicalDeviceProperties", erased(get_properties)},
      {"vkGetQueryPoolResults", erased(get_results)},
      {"vkEnumerateDeviceExtensionProperties", erased(list_extensions)},
      {"vkCreateDevice", erased(create_device)},
      {"vkCreateComputePipelines", erased(create_pipelines)},
  };
  if (acts_as("statistics") && name == "vkGetPipelineExecutablePropertiesKHR") return erased(get_executables);
  if (acts_as("statistics") && name == "vkGetPipelineExecutableStatisticsKHR") return erased(get_statistics);
  const auto spy = spies.find(name);
  if (!original || spy == spies.end()) return original;
  originals[std::string(name)] = original;
  return spy->second;
}

PFN_vkVoidFunction get_device_function(VkDevice device, const char* name) {
  return intercepted(name, ORIGINAL(vkGetDeviceProcAddr)(device, name));
}

}  // namespace

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  static const auto loader = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL), "vkGetInstanceProcAddr"));
  return intercepted(name, loader(instance, name));
}
