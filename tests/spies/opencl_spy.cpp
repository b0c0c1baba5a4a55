// An OpenCL layer that reports on standard error what a profile asks of the driver. With SPY_ACTS_AS set to
// "no-timestamps", it refuses queues that can profile.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

cl_icd_dispatch driver;
cl_icd_dispatch spy;

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* status) {
  if ((properties & CL_QUEUE_PROFILING_ENABLE) != 0) {
    const char* role = std::getenv("SPY_ACTS_AS");
    if (role && std::string_view(role) == "no-timestamps") {
      if (status) *status = CL_INVALID_QUEUE_PROPERTIES;
      return nullptr;
    }
    std::fputs("spy: timer\n", stderr);
  }
  return driver.clCreateCommandQueue(context, device, properties, status);
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_for,
              cl_event* event) {
  std::fputs(event ? "spy: launch\nspy: timestamp\n" : "spy: launch\n", stderr);
  return driver.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waits, wait_for, event);
}

}  // namespace

cl_int clGetLayerInfo(cl_layer_info param_name, size_t /*param_value_size*/, void* param_value,
                      size_t* param_value_size_ret) {
  if (param_name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (param_value) *static_cast<cl_layer_api_version*>(param_value) = CL_LAYER_API_VERSION_100;
  if (param_value_size_ret) *param_value_size_ret = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof spy / sizeof(void*));
  std::memcpy(&driver, target_dispatch, *num_entries_ret * sizeof(void*));
  spy = driver;
  spy.clCreateCommandQueue = create_queue;
  spy.clEnqueueNDRangeKernel = launch;
  *layer_dispatch_ret = &spy;
  return CL_SUCCESS;
}
