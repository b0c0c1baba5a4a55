#pragma once

#include "api.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::opencl {

class OpenClBuffer final : public Buffer {
 public:
  OpenClBuffer(BackendPtr backend, cl_context context, std::size_t size);
  ~OpenClBuffer() override;

  cl_mem handle() const { return memory_.get(); }
  void write(std::size_t offset, std::span<const std::byte> data) override;

  /// Enqueues a mapping for reading, which copies nothing where the host and the GPU share their memory.
  void prefetch(cl_command_queue queue);
  /// Must be enqueued before any command that writes the buffer.
  void forget_prefetched(cl_command_queue queue);

 private:
  void copy_out(std::size_t offset, std::span<std::byte> data) const override;

  Owned<cl_mem> memory_;
  std::byte* prefetched_ = nullptr;
};

inline OpenClBuffer& own(Buffer& buffer) { return static_cast<OpenClBuffer&>(buffer); }

}  // namespace anygpu::detail::opencl
