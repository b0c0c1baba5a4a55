#include "adoption.hpp"

#include "backend.hpp"
#include "os/fork.hpp"

namespace anygpu::detail::vulkan {
namespace {

VulkanBackend& adopted(Backend& device) {
  auto* backend = dynamic_cast<VulkanBackend*>(&device);
  if (!backend || !backend->is_adopted())
    fail<InputError>("expected a device from anygpu::vulkan::adopt, found {}", device.id());
  return *backend;
}

/// In the form that a submission takes.
struct SemaphoreList {
  explicit SemaphoreList(std::span<const anygpu::vulkan::Semaphore> semaphores)
      : count(static_cast<std::uint32_t>(semaphores.size())) {
    for (const auto& [handle, value] : semaphores) {
      handles.emplace_back(handle);
      values.push_back(value);
      has_timeline |= value > 0;
    }
  }

  std::uint32_t count;
  std::vector<vk::Semaphore> handles;
  std::vector<std::uint64_t> values;
  bool has_timeline = false;
};

}  // namespace

BackendPtr adopt(const Handles& apps, const DeviceOptions& options) {
  if (!apps.instance || !apps.physical_device || !apps.device || !apps.create_info || !apps.queue)
    fail<InputError>(
        "expected an instance, a physical device, a device, its create_info and a queue; one is null");
  return guarded([&] { return os::make_process_bound<VulkanBackend>(apps, options); });
}

BufferPtr wrap(Backend& device, VkBuffer buffer, std::size_t size) {
  Allocator& allocator = adopted(device).allocator();
  if (buffer == VK_NULL_HANDLE) fail<InputError>("expected a Vulkan buffer, found null");
  if (size == VK_WHOLE_SIZE) fail<InputError>("expected the buffer's size in bytes, found VK_WHOLE_SIZE");
  return os::make_process_bound<VulkanBuffer>(device.shared_from_this(), allocator, vk::Buffer(buffer), size,
                                              Loan::writable);
}

void await(Backend& device, std::span<const anygpu::vulkan::Semaphore> semaphores) {
  VulkanBackend& backend = adopted(device);
  if (semaphores.empty()) return;
  const SemaphoreList list(semaphores);
  const std::vector<vk::PipelineStageFlags> stages(list.count, vk::PipelineStageFlagBits::eAllCommands);
  const vk::TimelineSemaphoreSubmitInfo timeline{.waitSemaphoreValueCount = list.count,
                                                 .pWaitSemaphoreValues = list.values.data()};
  backend.submit({.pNext = list.has_timeline ? &timeline : nullptr,
                  .waitSemaphoreCount = list.count,
                  .pWaitSemaphores = list.handles.data(),
                  .pWaitDstStageMask = stages.data()});
}

void signal(Backend& device, std::span<const anygpu::vulkan::Semaphore> semaphores) {
  const SemaphoreList list(semaphores);
  const vk::TimelineSemaphoreSubmitInfo timeline{.signalSemaphoreValueCount = list.count,
                                                 .pSignalSemaphoreValues = list.values.data()};
  adopted(device).submit({.pNext = list.has_timeline ? &timeline : nullptr,
                          .signalSemaphoreCount = list.count,
                          .pSignalSemaphores = list.handles.data()});
}

}  // namespace anygpu::detail::vulkan
