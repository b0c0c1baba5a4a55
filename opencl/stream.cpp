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
  is_flushed_ = false;
  return queue_.get();
}

void OpenClStream::add_fence() {
  cl_event event = nullptr;
  check(cl().EnqueueMarkerWithWaitList(queue(), 0, nullptr, &event), "mark the end of its work");
  fences_.emplace_back(event);
}

void OpenClStream::begin_submission() {
  if (runs_ahead_) return;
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

void OpenClStream::copy(const BufferRange& from, const BufferRange& to, std::size_t bytes) {
  if (bytes == 0) return;
  own(*to.buffer).forget_prefetched(queue());
  check(cl().EnqueueCopyBuffer(queue(), own(*from.buffer).handle(), own(*to.buffer).handle(), from.offset,
                               to.offset, bytes, 0, nullptr, nullptr),
        "copy a tensor");
}

// OpenCL defines a transfer between a buffer and its own host memory as the way to bring the two into step.
// It copies only in a driver that keeps a second copy.
void OpenClStream::show_to_device(Buffer& alias, std::size_t bytes) {
  upload({own(alias).host_memory(), bytes}, {&alias, 0});
}

void OpenClStream::show_to_host(Buffer& alias, std::size_t bytes) {
  if (bytes == 0) return;
  check(cl().EnqueueReadBuffer(queue(), own(alias).handle(), CL_FALSE, 0, bytes, own(alias).host_memory(), 0,
                               nullptr, nullptr),
        "download a tensor");
}

void OpenClStream::flush() {
  add_fence();
  check(cl().Flush(queue_.get()), "start the queue");
  is_flushed_ = true;
}

bool OpenClStream::is_done() {
  return fences_.empty() || info_of<cl_int>("query an event", cl().GetEventInfo, fences_.back().get(),
                                            CL_EVENT_COMMAND_EXECUTION_STATUS) <= CL_COMPLETE;
}

void OpenClStream::wait() {
  runs_ahead_ = false;
  if (!has_work_) return;
  if (!is_flushed_) add_fence();
  wait_for(fences_.back());
  fences_.clear();
  has_work_ = has_launches_ = false;
}

}  // namespace anygpu::detail::opencl
