// What a profile asks of the driver: timestamps, labels and pipeline statistics.
#include "profiles.hpp"

#include <mutex>
#include <set>

#include "devices.hpp"
#include "identities.hpp"

namespace spy {
namespace {

std::mutex capturing_mutex;
std::set<VkPipeline> capturing;

bool offers_statistics() { return acts_as("statistics"); }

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

VkResult get_results(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count, size_t size,
                     void* data, VkDeviceSize stride, VkQueryResultFlags flags) {
  const VkResult result =
      ORIGINAL(vkGetQueryPoolResults)(device, pool, first, count, size, data, stride, flags);
  // lavapipe counts nanoseconds.
  const uint64_t period = is_stand_in() ? std::max(stand_in()->limits.timestamp_period, 1.0F) : 1;
  const bool is_narrow = acts_as("narrow-clock");
  auto* ticks = static_cast<uint64_t*>(data);
  for (uint64_t i = 0; i < count; ++i)
    ticks[i] = is_narrow ? (1000 * i - 500) % (uint64_t{1} << narrow_bits) : ticks[i] / period;
  return result;
}

void begin_label(VkCommandBuffer commands, const VkDebugUtilsLabelEXT* label) {
  report("label ", label->pLabelName);
  ORIGINAL(vkCmdBeginDebugUtilsLabelEXT)(commands, label);
}

VkResult set_name(VkDevice device, const VkDebugUtilsObjectNameInfoEXT* info) {
  report("name ", info->pObjectName);
  return ORIGINAL(vkSetDebugUtilsObjectNameEXT)(device, info);
}

VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                          const VkComputePipelineCreateInfo* infos, const VkAllocationCallbacks* allocator,
                          VkPipeline* pipelines) {
  const VkResult result =
      ORIGINAL(vkCreateComputePipelines)(device, cache, count, infos, allocator, pipelines);
  const std::scoped_lock lock(capturing_mutex);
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

VkResult get_statistics(VkDevice device, const VkPipelineExecutableInfoKHR* info, uint32_t* count,
                        VkPipelineExecutableStatisticKHR* statistics) {
  const std::scoped_lock lock(capturing_mutex);
  if (!enabled_on(device).statistics || !capturing.contains(info->pipeline)) return VK_ERROR_UNKNOWN;
  constexpr VkStructureType type = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
  return enumerate<VkPipelineExecutableStatisticKHR>(
      {{type, nullptr, "VGPRs", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR, {.u64 = 48}},
       {type, nullptr, "Spills", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR, {.i64 = 3}},
       {type, nullptr, "Busy", "", VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR, {.f64 = 0.5}}},
      count, statistics);
}

}  // namespace

std::vector<Hook> profile_hooks() {
  return {HOOK(vkCreateQueryPool, create_query_pool, always),
          HOOK(vkCmdWriteTimestamp, write_timestamp, always),
          HOOK(vkGetQueryPoolResults, get_results, always),
          HOOK(vkCmdBeginDebugUtilsLabelEXT, begin_label, always),
          HOOK(vkSetDebugUtilsObjectNameEXT, set_name, always),
          HOOK(vkCreateComputePipelines, create_pipelines, always),
          HOOK(vkGetPipelineExecutablePropertiesKHR, get_executables, offers_statistics),
          HOOK(vkGetPipelineExecutableStatisticsKHR, get_statistics, offers_statistics)};
}

}  // namespace spy
