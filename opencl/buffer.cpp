#include "buffer.hpp"

#include <algorithm>
#include <utility>

#include "stream.hpp"

namespace anygpu::detail::opencl {

OpenClBuffer::OpenClBuffer(BackendPtr backend, cl_context context, std::size_t size)
    : Buffer(std::move(backend), size),
      memory_(create("allocate a buffer", cl().CreateBuffer, context, CL_MEM_READ_WRITE, size, nullptr)) {}

OpenClBuffer::~OpenClBuffer() {
  try {
    if (prefetched_) forget_prefetched(own(*backend()->open_stream()).queue());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the buffer is released all the same.
  }
}

void OpenClBuffer::write(std::size_t offset, std::span<const std::byte> data) {
  const StreamPtr stream = backend()->open_stream();
  stream->upload(data, {this, offset});
  stream->wait();
}

void OpenClBuffer::copy_out(std::size_t offset, std::span<std::byte> data) const {
  require_own_process();  // In a forked child the mapping may be gone.
  if (prefetched_) {
    std::copy_n(prefetched_ + offset, data.size(), data.data());
    return;
  }
  const StreamPtr stream = backend()->open_stream();
  check(cl().EnqueueReadBuffer(own(*stream).queue(), handle(), CL_FALSE, offset, data.size(), data.data(), 0,
                               nullptr, nullptr),
        "download a tensor");
  stream->wait();
}

void OpenClBuffer::prefetch(cl_command_queue queue) {
  if (prefetched_) return;
  cl_int status = CL_SUCCESS;
  prefetched_ = static_cast<std::byte*>(
      cl().EnqueueMapBuffer(queue, handle(), CL_FALSE, CL_MAP_READ, 0, size(), 0, nullptr, nullptr, &status));
  check(status, "download a tensor");
}

void OpenClBuffer::forget_prefetched(cl_command_queue queue) {
  if (!prefetched_) return;
  check(cl().EnqueueUnmapMemObject(queue, handle(), std::exchange(prefetched_, nullptr), 0, nullptr, nullptr),
        "unmap a tensor");
}

}  // namespace anygpu::detail::opencl
