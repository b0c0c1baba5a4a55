#include "timer.hpp"

#include <algorithm>

namespace anygpu::detail::opencl {
namespace {

cl_ulong time_of(const Owned<cl_event>& event, cl_profiling_info moment) {
  return info_of<cl_ulong>("time a kernel", cl().GetEventProfilingInfo, event.get(), moment);
}

}  // namespace

cl_command_queue ProfilingQueue::get(cl_context context, cl_device_id device) {
  std::call_once(once_, [&] {
    queue_.reset(cl().CreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, nullptr));
  });
  return queue_.get();
}

Timings timings_of(std::span<const Owned<cl_event>> events) {
  Timings timings{.from_device = true};
  if (events.empty()) return timings;
  const cl_ulong origin = std::min(time_of(events[0], CL_PROFILING_COMMAND_QUEUED),
                                   time_of(events[0], CL_PROFILING_COMMAND_START));
  for (const Owned<cl_event>& event : events) {
    timings.intervals.push_back(
        {static_cast<std::int64_t>(time_of(event, CL_PROFILING_COMMAND_START) - origin),
         static_cast<std::int64_t>(time_of(event, CL_PROFILING_COMMAND_END) - origin)});
  }
  return timings;
}

}  // namespace anygpu::detail::opencl
