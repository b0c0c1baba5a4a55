#include "stream.hpp"

#include <utility>

#include "buffer.hpp"

namespace anygpu::detail::opencl {
namespace {

void wait_for(const Owned<cl_event>& fence) {
  cl_event event = fence.get();
  check(cl().WaitForEvents(1, &event), "finish its work");
}

}  // namespace

// Work is left only if waiting for it failed. It must still not outlive its buffers.
OpenClStream::~OpenClStream() {
  try {
    if (has_work_) cl().Finish(queue_.get());
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a forked child has none of the work.
  }
}

cl_command_queue OpenClStream::queue() {
  has_work_ = true;
  return queue_.get();
}

void OpenClStream::add_fence() {
  cl_event event = nullptr;
  check(cl().EnqueueMarkerWithWaitList(queue(), 0, nullptr, &event), "mark the end of its work");
  fences_.emplace_back(event);
}

void OpenClStream::begin_submission() {
  if (std::exchange(has_launches_, true)) add_fence();
  if (fences_.size() < most_in_flight_) return;
  wait_for(fences_.front());
  fences_.pop_front();
}

void OpenClStream::upload(std::span<const std::byte> data, const BufferRange& to) {
  if (data.empty()) return;
  OpenClBuffer& buffer = own(*to.buffer);
  buffer.forget_prefetched(queue());
  check(cl().EnqueueWriteBuffer(queue(), buffer.handle(), CL_FALSE, to.offset, data.size(), data.data(), 0,
                                nullptr, nullptr),
        "upload a tensor");
}

void OpenClStream::prefetch(Buffer& buffer) { own(buffer).prefetch(queue()); }

void OpenClStream::wait() {
  if (!has_work_) return;
  add_fence();
  wait_for(fences_.back());
  fences_.clear();
  has_work_ = has_launches_ = false;
}

}  // namespace anygpu::detail::opencl
