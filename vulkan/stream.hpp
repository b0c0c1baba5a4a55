#pragma once

#include <deque>

#include "memory.hpp"

namespace anygpu::detail::vulkan {

/// Submits each recording together with the copies around it, and waits on fences of its own.
class VulkanStream final : public Stream {
 public:
  VulkanStream(Allocator& allocator, Queue& queue);

  /// The commands must end with a barrier.
  void add_launches(vk::CommandBuffer commands);
  /// Returns when done.
  void download(vk::Buffer source, std::size_t offset, std::span<std::byte> data);

  void upload(std::span<const std::byte> data, const BufferRange& to) override;
  void prefetch(Buffer& buffer) override;
  void copy(const BufferRange& from, const BufferRange& to, std::size_t bytes) override;
  void wait() override;

  void run_ahead() override { runs_ahead_ = true; }
  void flush() override;
  bool is_done() override;

  /// A submission of semaphores alone.
  void submit(const vk::SubmitInfo& semaphores);

 private:
  std::size_t reserve_staging(std::size_t bytes);
  void add_copy(vk::Buffer source, vk::Buffer destination, const vk::BufferCopy& region);
  void end_copies();
  void submit_batch(const vk::SubmitInfo& rest = {});
  void wait_for_oldest(std::size_t count);

  Allocator& allocator_;
  const Context& context_ = allocator_.context();
  Queue& queue_;

  /// The next submission. It is held back until more launches or a wait follow, so that downloads can join
  /// it.
  std::vector<vk::CommandBuffer> batch_;
  bool batch_has_launches_ = false;
  bool runs_ahead_ = false;

  std::deque<CommandList> copy_lists_;
  std::size_t copy_lists_used_ = 0;
  bool is_recording_copies_ = false;

  std::deque<Allocation> staging_;  ///< All but the last were outgrown, and last only until the next wait.
  std::size_t staging_used_ = 0;

  std::deque<vk::raii::Fence> pending_;  ///< One for each submission in flight, the oldest first.
  std::vector<vk::raii::Fence> idle_fences_;
};

inline VulkanStream& own(Stream& stream) { return static_cast<VulkanStream&>(stream); }

}  // namespace anygpu::detail::vulkan
