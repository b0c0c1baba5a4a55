#pragma once

#include <mutex>
#include <span>

#include "api.hpp"
#include "device/backend.hpp"

namespace anygpu::detail::opencl {

/// A second queue, made on first use, because one that can profile slows every launch on some drivers.
class ProfilingQueue {
 public:
  /// Null if the driver refuses.
  cl_command_queue get(cl_context context, cl_device_id device);

 private:
  std::once_flag once_;
  Owned<cl_command_queue> queue_;
};

/// For finished events of such a queue.
Timings timings_of(std::span<const Owned<cl_event>> events);

}  // namespace anygpu::detail::opencl
