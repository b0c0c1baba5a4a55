#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "api.hpp"
#include "device/backend.hpp"
#include "replay_cache.hpp"

namespace anygpu::detail::opencl {

class OpenClBuffer final : public Buffer {
 public:
  /// `host` is the memory that the buffer was made to use, if any.
  OpenClBuffer(BackendPtr backend, cl_context context, Owned<cl_mem> memory, std::size_t size,
               Loan loan = Loan::none, std::byte* host = nullptr);
  ~OpenClBuffer() override;

  cl_mem handle() const { return memory_.get(); }
  const void* callers_handle() const override { return is_borrowed() ? handle() : nullptr; }
  std::byte* host_memory() const { return host_; }
  /// A view for reading texels of four elements, which spans as much of the buffer as the device allows.
  cl_mem image(DataType form);

  /// Enqueues a mapping for reading, which copies nothing where the host and the GPU share their memory.
  void prefetch(cl_command_queue queue);
  /// Must be enqueued before any command that writes the buffer.
  void forget_prefetched(cl_command_queue queue);

  void clear_on_release(std::weak_ptr<ReplayCache> replays);

 private:
  void copy_out(std::size_t offset, std::span<std::byte> data) const override;

  cl_context context_;
  Owned<cl_mem> memory_;
  std::byte* host_;
  /// An image keeps its buffer's memory, so no recording may own one.
  std::map<DataType, Owned<cl_mem>> images_;
  std::vector<std::weak_ptr<ReplayCache>> replays_;
  std::mutex mutex_;
  std::byte* prefetched_ = nullptr;
};

inline OpenClBuffer& own(Buffer& buffer) { return static_cast<OpenClBuffer&>(buffer); }

}  // namespace anygpu::detail::opencl
