#pragma once

#include <functional>
#include <memory>
#include <span>

#include "device/backend.hpp"
#include "dispatch.hpp"

namespace anygpu::detail::opencl {

/// Dispatches that the driver has recorded, so that it takes them all at once.
class Replay : public Pinned {
 public:
  /// On the queue that it was recorded for. Returns false, having enqueued nothing, if the driver is not
  /// ready to take it again.
  [[nodiscard]] virtual bool enqueue(cl_command_queue queue) = 0;
};

using Dispatches = std::span<const Dispatch* const>;

/// One extension's way to record. It runs nothing, and throws DeviceError if the driver refuses.
using RecordFunction = std::function<std::unique_ptr<Replay>(Dispatches, cl_command_queue)>;

}  // namespace anygpu::detail::opencl
