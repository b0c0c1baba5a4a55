// Every queue of a stand-in is lavapipe's only one, which a lock lets several threads share.
#include <mutex>

#include "devices.hpp"
#include "identities.hpp"

namespace spy {
namespace {

std::mutex queue_mutex;

/// Without a stand-in nothing is aliased, and a lock would hide the caller's races.
std::unique_lock<std::mutex> lock_queue() {
  return is_stand_in() ? std::unique_lock(queue_mutex) : std::unique_lock<std::mutex>();
}

void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue* queue) {
  require(index < enabled_on(device).queues_by_family[family], "the device was not opened with this queue");
  ORIGINAL(vkGetDeviceQueue)(device, 0, 0, queue);
}

void get_queue2(VkDevice device, const VkDeviceQueueInfo2* info, VkQueue* queue) {
  get_queue(device, info->queueFamilyIndex, info->queueIndex, queue);
}

VkResult create_command_pool(VkDevice device, const VkCommandPoolCreateInfo* info,
                             const VkAllocationCallbacks* allocator, VkCommandPool* pool) {
  require(enabled_on(device).queues_by_family.contains(info->queueFamilyIndex),
          "the device was not opened with this pool's queue family");
  VkCommandPoolCreateInfo aliased = *info;
  aliased.queueFamilyIndex = 0;
  return ORIGINAL(vkCreateCommandPool)(device, &aliased, allocator, pool);
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo* infos, VkFence fence) {
  report("submit");
  const auto lock = lock_queue();
  return ORIGINAL(vkQueueSubmit)(queue, count, infos, fence);
}

VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence* fences, VkBool32 all,
                         uint64_t timeout) {
  report("wait");
  return ORIGINAL(vkWaitForFences)(device, count, fences, all, timeout);
}

VkResult wait_for_queue(VkQueue queue) {
  report("idle");
  const auto lock = lock_queue();
  return ORIGINAL(vkQueueWaitIdle)(queue);
}

VkResult wait_for_device(VkDevice device) {
  report("idle");
  const auto lock = lock_queue();
  return ORIGINAL(vkDeviceWaitIdle)(device);
}

}  // namespace

std::vector<Hook> queue_hooks() {
  return {HOOK(vkGetDeviceQueue, get_queue, is_stand_in),
          HOOK(vkGetDeviceQueue2, get_queue2, is_stand_in),
          HOOK(vkCreateCommandPool, create_command_pool, is_stand_in),
          HOOK(vkQueueSubmit, submit, always),
          HOOK(vkWaitForFences, wait_for_fences, always),
          HOOK(vkQueueWaitIdle, wait_for_queue, always),
          HOOK(vkDeviceWaitIdle, wait_for_device, always)};
}

}  // namespace spy
