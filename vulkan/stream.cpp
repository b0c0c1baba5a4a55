#include "stream.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "device/stream_pool.hpp"

namespace anygpu::detail::vulkan {
namespace {

/// More than this goes through in several rounds, beside which a wait costs nothing.
constexpr std::size_t most_staging_bytes = std::size_t{32} << 20;

}  // namespace

VulkanStream::VulkanStream(Allocator& allocator, Queue& queue) : allocator_(allocator), queue_(queue) {}

void VulkanStream::add_launches(vk::CommandBuffer commands) {
  end_copies();
  if (batch_has_launches_) submit_batch();
  batch_.push_back(commands);
  batch_has_launches_ = true;
}

void VulkanStream::upload(std::span<const std::byte> data, const BufferRange& to) {
  if (data.empty()) return;
  VulkanBuffer& buffer = own(*to.buffer);
  buffer.forget_prefetched();
  guarded([&] {
    if (Allocation* visible = buffer.visible_allocation()) return visible->write(to.offset, data);
    for (std::size_t done = 0; done < data.size(); done += most_staging_bytes) {
      const std::size_t size = std::min(most_staging_bytes, data.size() - done);
      const std::size_t staged_at = reserve_staging(size);
      staging_.back().write(staged_at, data.subspan(done, size));
      add_copy(staging_.back().handle(), buffer.handle(), {staged_at, to.offset + done, size});
    }
  });
}

void VulkanStream::download(vk::Buffer source, std::size_t offset, std::span<std::byte> data) {
  for (std::size_t done = 0; done < data.size(); done += most_staging_bytes) {
    const std::size_t size = std::min(most_staging_bytes, data.size() - done);
    const std::size_t staged_at = reserve_staging(size);
    add_copy(source, staging_.back().handle(), {offset + done, staged_at, size});
    wait();
    staging_.back().read(staged_at, data.subspan(done, size));
  }
}

void VulkanStream::prefetch(Buffer& buffer) {
  VulkanBuffer& source = own(buffer);
  if (source.cached_allocation()) return;
  guarded([&] { add_copy(source.handle(), source.prefetch_target(), {.size = source.size()}); });
}

void VulkanStream::copy(const BufferRange& from, const BufferRange& to, std::size_t bytes) {
  if (bytes == 0) return;
  own(*to.buffer).forget_prefetched();
  guarded([&] {
    add_copy(own(*from.buffer).handle(), own(*to.buffer).handle(), {from.offset, to.offset, bytes});
  });
}

void VulkanStream::flush() {
  guarded([&] {
    end_copies();
    if (!batch_.empty()) submit_batch();
  });
}

bool VulkanStream::is_done() {
  return guarded([&] { return pending_.empty() || pending_.back().getStatus() == vk::Result::eSuccess; });
}

void VulkanStream::submit(const vk::SubmitInfo& semaphores) {
  flush();  // Earlier work must not stand behind the semaphores.
  guarded([&] { submit_batch(semaphores); });
}

void VulkanStream::wait() {
  runs_ahead_ = false;
  guarded([&] {
    end_copies();
    try {
      if (!batch_.empty()) submit_batch();
    } catch (const vk::Error&) {
      wait_for_oldest(pending_.size());  // Earlier submissions must not outlive their buffers.
      throw;
    }
    wait_for_oldest(pending_.size());
  });
  while (staging_.size() > 1) staging_.pop_front();
  staging_used_ = copy_lists_used_ = 0;
}

/// An offset in the last staging buffer. One that replaces another starts at the same offset, so that it has
/// room for all of the next such run.
std::size_t VulkanStream::reserve_staging(std::size_t bytes) {
  if (staging_used_ + bytes > most_staging_bytes) wait();
  const std::size_t end = round_up(static_cast<Index>(staging_used_ + bytes), array_alignment);
  if (staging_.empty() || staging_.back().size() < end)
    staging_.emplace_back(allocator_, std::bit_ceil(end), Purpose::staging);
  return std::exchange(staging_used_, end);
}

void VulkanStream::add_copy(vk::Buffer source, vk::Buffer destination, const vk::BufferCopy& region) {
  if (!is_recording_copies_) {
    if (copy_lists_used_ < copy_lists_.size()) {
      copy_lists_[copy_lists_used_].restart();
    } else {
      copy_lists_.emplace_back(context_);
    }
    is_recording_copies_ = true;
  }
  copy_lists_[copy_lists_used_]->copyBuffer(source, destination, region);
}

void VulkanStream::end_copies() {
  if (!std::exchange(is_recording_copies_, false)) return;
  const CommandList& copies = copy_lists_[copy_lists_used_++];
  copies.barrier();
  copies->end();
  batch_.push_back(copies.handle());
}

void VulkanStream::submit_batch(const vk::SubmitInfo& rest) {
  std::vector<vk::CommandBuffer> batch = std::exchange(batch_, {});
  batch_has_launches_ = false;
  if (!runs_ahead_ && pending_.size() >= most_submissions_in_flight(context_.found().capabilities))
    wait_for_oldest(1);
  if (idle_fences_.empty()) idle_fences_.emplace_back(context_.device(), vk::FenceCreateInfo());
  queue_.submit(std::move(batch), *idle_fences_.back(), rest);
  pending_.push_back(std::move(idle_fences_.back()));
  idle_fences_.pop_back();
}

void VulkanStream::wait_for_oldest(std::size_t count) {
  std::vector<vk::Fence> fences(count);
  for (std::size_t i = 0; i < count; ++i) fences[i] = *pending_[i];
  if (fences.empty()) return;
  while (context_.device().waitForFences(fences, VK_TRUE, UINT64_MAX) == vk::Result::eTimeout) {
  }
  context_.device().resetFences(fences);
  std::move(pending_.begin(), pending_.begin() + count, std::back_inserter(idle_fences_));
  pending_.erase(pending_.begin(), pending_.begin() + count);
}

}  // namespace anygpu::detail::vulkan
