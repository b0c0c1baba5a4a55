#include "adoption.hpp"

#include "backend.hpp"
#include "base/fail.hpp"
#include "buffer.hpp"
#include "os/fork.hpp"

namespace anygpu::detail::opencl {
namespace {

OpenClBackend& adopted(Backend& device) {
  auto* backend = dynamic_cast<OpenClBackend*>(&device);
  if (!backend || !backend->apps_queue())
    fail<InputError>("expected a device from anygpu::opencl::adopt, found {}", device.id());
  return *backend;
}

template <class T>
T queue_property(cl_command_queue queue, cl_command_queue_info name) {
  return info_of<T>("query the app's queue", cl().GetCommandQueueInfo, queue, name);
}

template <class T>
T memory_property(cl_mem memory, cl_mem_info name) {
  return info_of<T>("query the app's buffer", cl().GetMemObjectInfo, memory, name);
}

}  // namespace

BackendPtr adopt(cl_command_queue queue, const DeviceOptions& options) {
  if (!queue) fail<InputError>("expected an OpenCL queue, found null");
  const auto properties = queue_property<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    fail<InputError>(
        "the OpenCL queue runs its commands out of order; give anygpu one that keeps their order");
  auto* const handle = queue_property<cl_device_id>(queue, CL_QUEUE_DEVICE);
  FoundDevice device = describe_device(property<cl_platform_id>(handle, CL_DEVICE_PLATFORM), handle);
  device.capabilities.info.id = "opencl:app";
  return os::make_process_bound<OpenClBackend>(
      std::move(device), retained(cl().RetainContext, queue_property<cl_context>(queue, CL_QUEUE_CONTEXT)),
      retained(cl().RetainCommandQueue, queue), options);
}

BufferPtr wrap(Backend& device, cl_mem memory, std::size_t bytes) {
  const OpenClBackend& backend = adopted(device);
  if (!memory || memory_property<cl_mem_object_type>(memory, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER)
    fail<InputError>("expected an OpenCL buffer, found {}", memory ? "an image" : "null");
  if (memory_property<cl_context>(memory, CL_MEM_CONTEXT) != backend.context())
    fail<InputError>("the OpenCL buffer belongs to another context than the device's queue");
  const auto size = memory_property<std::size_t>(memory, CL_MEM_SIZE);
  // Kernels may read their outputs, so one that they cannot use freely passes for having no slack.
  const bool is_restricted =
      (memory_property<cl_mem_flags>(memory, CL_MEM_FLAGS) & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY)) != 0;
  return os::make_process_bound<OpenClBuffer>(device.shared_from_this(), backend.context(),
                                              retained(cl().RetainMemObject, memory),
                                              is_restricted ? std::min(size, bytes) : size, Loan::writable);
}

void await(Backend& device, std::span<const cl_event> events) {
  cl_command_queue queue = adopted(device).apps_queue();
  if (events.empty()) return;
  check(cl().EnqueueMarkerWithWaitList(queue, events.size(), events.data(), nullptr),
        "wait for the app's events");
}

cl_event mark(Backend& device) {
  cl_command_queue queue = adopted(device).apps_queue();
  cl_event event = nullptr;
  check(cl().EnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "mark the end of its work");
  Owned<cl_event> owned(event);
  check(cl().Flush(queue), "start the queue");
  return owned.release();
}

}  // namespace anygpu::detail::opencl
