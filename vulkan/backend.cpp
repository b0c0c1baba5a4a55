#include "backend.hpp"

#include "device/drivers.hpp"
#include "host_pages.hpp"
#include "os/fork.hpp"
#include "recording.hpp"

namespace anygpu::detail::vulkan {

VulkanBackend::VulkanBackend(std::size_t index, const DeviceOptions& options)
    : context_(index, options.low_priority), pipelines_(context_, options.cache_dir) {}

VulkanBackend::VulkanBackend(const Handles& apps, const DeviceOptions& options)
    : context_(apps), pipelines_(context_, options.cache_dir) {}

void VulkanBackend::submit(const vk::SubmitInfo& semaphores) {
  const std::scoped_lock lock(mutex_);
  while (!unfinished_.empty() && unfinished_.front()->is_done()) unfinished_.pop_front();
  own(*unfinished_.emplace_back(open_stream())).submit(semaphores);
}

BufferPtr VulkanBackend::allocate(std::size_t bytes) {
  return guarded([&] { return os::make_process_bound<VulkanBuffer>(shared_from_this(), allocator_, bytes); });
}

BufferPtr VulkanBackend::import_pages(std::span<std::byte> pages, Loan loan) {
  return guarded([&]() -> BufferPtr {
    const std::shared_ptr<const HostPages> imported = import_host_pages(context_, pages);
    if (!imported) return nullptr;
    return os::make_process_bound<VulkanBuffer>(shared_from_this(), allocator_, *imported->buffer,
                                                pages.size(), loan, imported);
  });
}

void VulkanBackend::compile(std::span<const Launch* const> launches) {
  guarded([&] { pipelines_.build_all(launches); });
}

RecordingPtr VulkanBackend::prepare_timed(std::span<const Command> commands) {
  const bool has_timestamps = guarded([&] { return timestamp_bits(context_) > 0; });
  return has_timestamps ? record(commands, true) : Backend::prepare_timed(commands);
}

StreamPtr VulkanBackend::open_stream() {
  return guarded([&] { return streams_.lend(); });
}

RecordingPtr VulkanBackend::record(std::span<const Command> commands, bool timed) {
  return guarded(
      [&] { return os::make_process_bound<VulkanRecording>(*this, context_, pipelines_, commands, timed); });
}

BackendPtr open_device(std::size_t index, const DeviceOptions& options) {
  return guarded([&] { return os::make_process_bound<VulkanBackend>(index, options); });
}

}  // namespace anygpu::detail::vulkan
