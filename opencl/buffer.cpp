#include "buffer.hpp"

#include <algorithm>
#include <utility>

#include "stream.hpp"

namespace anygpu::detail::opencl {

OpenClBuffer::OpenClBuffer(BackendPtr backend, cl_context context, Owned<cl_mem> memory, std::size_t size,
                           Loan loan, std::byte* host)
    : Buffer(std::move(backend), size, loan), context_(context), memory_(std::move(memory)), host_(host) {}

OpenClBuffer::~OpenClBuffer() {
  for (const auto& each : replays_) {
    if (const auto replays = each.lock()) replays->clear();
  }
  try {
    if (prefetched_) forget_prefetched(own(*backend()->open_stream()).queue());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the buffer is released all the same.
  }
}

void OpenClBuffer::clear_on_release(std::weak_ptr<ReplayCache> replays) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(replays_, [](const auto& each) { return each.expired(); });
  replays_.push_back(std::move(replays));
}

cl_mem OpenClBuffer::image(DataType form) {
  const std::scoped_lock lock(mutex_);
  Owned<cl_mem>& image = images_[form];
  if (image) return image.get();
  const cl_channel_type channel = form == DataType::float32   ? CL_FLOAT
                                  : form == DataType::float16 ? CL_HALF_FLOAT
                                                              : CL_UNSIGNED_INT32;
  const cl_image_format format{CL_RGBA, channel};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  shape.image_width =
      std::min<std::uint64_t>(size(), backend()->capabilities().max_textured_bytes) / size_of(form) / 4;
  shape.buffer = handle();
  image = create("view a buffer as an image", cl().CreateImage, context_, CL_MEM_READ_ONLY, &format, &shape,
                 nullptr);
  return image.get();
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
