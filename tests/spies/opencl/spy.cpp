// An OpenCL layer that reports on standard error what anygpu asks of the driver. SPY_ACTS_AS makes the driver
// seem like another:
//
//   no-timestamps   it refuses queues that can profile
//   idle            it runs no kernel
//   small-groups    its kernels run in groups of at most 64
//   no-barriers     it cannot compile a kernel with a barrier
//   priorities      it has cl_khr_priority_hints
//   arm-dots        it lists Arm's integer dot product
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

cl_icd_dispatch driver;
cl_icd_dispatch spy;

bool acts_as(std::string_view role) {
  const char* given = std::getenv("SPY_ACTS_AS");
  return given && given == role;
}

cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* full_size) {
  if (name != CL_DEVICE_EXTENSIONS || (!acts_as("priorities") && !acts_as("arm-dots")))
    return driver.clGetDeviceInfo(device, name, size, value, full_size);
  const std::string_view extension =
      acts_as("priorities") ? "cl_khr_priority_hints" : "cl_arm_integer_dot_product_int8";
  if (full_size) *full_size = extension.size();
  if (value) extension.copy(static_cast<char*>(value), size);
  return CL_SUCCESS;
}

cl_command_queue create_hinted_queue(cl_context context, cl_device_id device,
                                     const cl_queue_properties* hints, cl_int* status) {
  if (hints && hints[0] == CL_QUEUE_PRIORITY_KHR)
    std::fprintf(stderr, "spy: priority %d\n", static_cast<int>(hints[1]));
  return driver.clCreateCommandQueue(context, device, 0, status);
}

cl_program create_program(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                          cl_int* status) {
  const char* broken = "#error no barriers";
  const bool breaks = acts_as("no-barriers") && std::strstr(texts[0], "KERNEL(blocks)");
  return driver.clCreateProgramWithSource(context, count, breaks ? &broken : texts, lengths, status);
}

cl_int get_kernel_limit(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                        void* value, size_t* full_size) {
  const cl_int status = driver.clGetKernelWorkGroupInfo(kernel, device, name, size, value, full_size);
  if (value && name == CL_KERNEL_WORK_GROUP_SIZE && acts_as("small-groups"))
    *static_cast<size_t*>(value) = 64;
  return status;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                              cl_int* status) {
  if ((properties & CL_QUEUE_PROFILING_ENABLE) != 0) {
    if (acts_as("no-timestamps")) {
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
  if (acts_as("idle")) return driver.clEnqueueMarkerWithWaitList(queue, waits, wait_for, event);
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
  spy.clGetDeviceInfo = get_device_info;
  spy.clCreateCommandQueueWithProperties = create_hinted_queue;
  spy.clCreateProgramWithSource = create_program;
  spy.clGetKernelWorkGroupInfo = get_kernel_limit;
  spy.clEnqueueNDRangeKernel = launch;
  *layer_dispatch_ret = &spy;
  return CL_SUCCESS;
}
