#pragma once

#include "device/stream_pool.hpp"
#include "pipelines.hpp"
#include "stream.hpp"

namespace anygpu::detail::vulkan {

class VulkanBackend final : public Backend {
 public:
  VulkanBackend(std::size_t index, const DeviceOptions& options);
  VulkanBackend(const Handles& apps, const DeviceOptions& options);

  bool is_adopted() const { return context_.is_adopted(); }
  Allocator& allocator() { return allocator_; }
  /// A submission of semaphores alone, which no one waits for.
  void submit(const vk::SubmitInfo& semaphores);

  const Capabilities& capabilities() const override { return context_.found().capabilities; }
  BufferPtr allocate(std::size_t bytes) override;
  BufferPtr import_pages(std::span<std::byte> pages, Loan loan) override;
  void compile(std::span<const Launch* const> launches) override;
  RecordingPtr prepare(std::span<const Command> commands) override { return record(commands, false); }
  RecordingPtr prepare_timed(std::span<const Command> commands) override;
  StreamPtr open_stream() override;

 private:
  RecordingPtr record(std::span<const Command> commands, bool timed);

  Context context_;
  Pipelines pipelines_;
  Allocator allocator_{context_};
  StreamPool streams_{[this] { return std::make_unique<VulkanStream>(allocator_, context_.next_queue()); }};
  std::deque<StreamPtr> unfinished_;  ///< Those of `submit`, the oldest first.
  std::mutex mutex_;
};

}  // namespace anygpu::detail::vulkan
