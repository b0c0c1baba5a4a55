#include "priority.hpp"

#include <array>

#include "extensions.hpp"

namespace anygpu::detail::opencl {
namespace {

constexpr cl_context_properties context_priority_qcom = 0x40C9;
constexpr cl_context_properties low_priority_qcom = 0x40CC;
constexpr cl_ulong queue_priority_khr = 0x1096;
constexpr cl_ulong low_priority_khr = 1 << 2;

using CreateQueue = cl_command_queue(cl_context, cl_device_id, const cl_ulong*, cl_int*);

}  // namespace

Owned<cl_context> open_context(const FoundDevice& device, bool low_priority) {
  constexpr std::array<cl_context_properties, 3> hint{context_priority_qcom, low_priority_qcom, 0};
  const bool hints = low_priority && has_extension(device.handle, "cl_qcom_priority_hint");
  return create("create a context", cl().CreateContext, hints ? hint.data() : nullptr, 1, &device.handle,
                nullptr, nullptr);
}

Owned<cl_command_queue> open_queue(cl_context context, const FoundDevice& device, bool low_priority) {
  if (low_priority && has_extension(device.handle, "cl_khr_priority_hints")) {
    constexpr std::array<cl_ulong, 3> hint{queue_priority_khr, low_priority_khr, 0};
    if (auto* function = reinterpret_cast<CreateQueue*>(find_function("clCreateCommandQueueWithProperties")))
      return create("create a queue", function, context, device.handle, hint.data());
  }
  return create("create a queue", cl().CreateCommandQueue, context, device.handle, 0);
}

}  // namespace anygpu::detail::opencl
