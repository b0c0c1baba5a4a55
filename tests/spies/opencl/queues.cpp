// Queues, and the calls in which the host waits for one.
#include <string>

#include "devices.hpp"
#include "replays.hpp"

namespace spy {
namespace {

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* status) {
  if ((properties & CL_QUEUE_PROFILING_ENABLE) != 0) {
    if (acts_as("no-timestamps")) return refuse(CL_INVALID_QUEUE_PROPERTIES, status);
    report("timer");
  }
  report("queue");
  const bool is_recordable = acts_as("qualcomm") && properties == queue_recordable_qcom;
  cl_command_queue queue =
      driver.clCreateCommandQueue(context, undisguised(device), is_recordable ? 0 : properties, status);
  note_queue(queue, is_recordable);
  return queue;
}

cl_command_queue create_hinted_queue(cl_context context, cl_device_id device,
                                     const cl_queue_properties* hints, cl_int* status) {
  cl_command_queue_properties properties = 0;
  for (; hints && hints[0] != 0; hints += 2) {
    if (hints[0] == CL_QUEUE_PROPERTIES) properties = hints[1];
    if (hints[0] == CL_QUEUE_PRIORITY_KHR) report("priority " + std::to_string(hints[1]));
  }
  return create_queue(context, device, properties, status);
}

/// Calls one of the driver's functions that read, write or map a buffer.
template <auto transfer, class... Rest>
auto report_if_blocking(cl_command_queue queue, cl_mem buffer, cl_bool blocks, Rest... rest) {
  if (blocks != CL_FALSE) report("wait");
  return (driver.*transfer)(queue, buffer, blocks, rest...);
}

/// "copy", unless it is between a buffer and the very memory that the buffer uses.
void report_unless_in_place(cl_mem buffer, size_t offset, const void* memory) {
  char* own = nullptr;
  driver.clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof(char*), static_cast<void*>(&own), nullptr);
  if (!own || own + offset != memory) report("copy");
}

template <auto transfer, class Memory, class... Rest>
cl_int read_or_write(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                     Memory* memory, Rest... rest) {
  report_unless_in_place(buffer, offset, memory);
  return report_if_blocking<transfer>(queue, buffer, blocks, offset, size, memory, rest...);
}

}  // namespace

void intercept_queues(cl_icd_dispatch& layer) {
  layer.clCreateCommandQueue = create_queue;
  layer.clCreateCommandQueueWithProperties = create_hinted_queue;
  layer.clFlush = [](cl_command_queue queue) {
    report("flush");
    return driver.clFlush(queue);
  };
  layer.clFinish = [](cl_command_queue queue) {
    report("wait");
    return driver.clFinish(queue);
  };
  layer.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    report("wait");
    return driver.clWaitForEvents(count, events);
  };
  layer.clEnqueueReadBuffer = read_or_write<&cl_icd_dispatch::clEnqueueReadBuffer>;
  layer.clEnqueueWriteBuffer = read_or_write<&cl_icd_dispatch::clEnqueueWriteBuffer>;
  layer.clEnqueueMapBuffer = [](auto... arguments) {
    report("map");
    return report_if_blocking<&cl_icd_dispatch::clEnqueueMapBuffer>(arguments...);
  };
  layer.clEnqueueCopyBuffer = [](auto... arguments) {
    report("copy");
    return driver.clEnqueueCopyBuffer(arguments...);
  };
}

}  // namespace spy
