// Launches and their limits.
#include <algorithm>
#include <array>
#include <mutex>

#include "devices.hpp"
#include "replays.hpp"

namespace spy {
namespace {

std::mutex arguments_mutex;
/// A new kernel with an old handle overwrites these, since it must set all its arguments.
std::map<std::pair<cl_kernel, cl_uint>, size_t> argument_sizes;

cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void* value) {
  if (stand_in()) {
    const std::scoped_lock lock(arguments_mutex);
    argument_sizes[{kernel, index}] = value ? size : sizeof(void*);
  }
  return driver.clSetKernelArg(kernel, index, size, value);
}

size_t parameter_bytes(cl_kernel kernel) {
  cl_uint count = 0;
  driver.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr);
  const std::scoped_lock lock(arguments_mutex);
  size_t bytes = 0;
  for (cl_uint index = 0; index < count; ++index) bytes += argument_sizes[{kernel, index}];
  return bytes;
}

size_t largest_group() {
  if (acts_as("small-groups")) return 64;
  return stand_in() ? stand_in()->get<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE) : SIZE_MAX;
}

cl_int get_group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                      void* value, size_t* full_size) {
  if (const Answer* answer = stand_in() ? stand_in()->find(name) : nullptr)
    return reply(answer->bytes, size, value, full_size);
  const cl_int status =
      driver.clGetKernelWorkGroupInfo(kernel, undisguised(device), name, size, value, full_size);
  if (status == CL_SUCCESS && value && name == CL_KERNEL_WORK_GROUP_SIZE) {
    size_t& most = *static_cast<size_t*>(value);
    most = std::min(most, largest_group());
  }
  return status;
}

cl_int check_launch(const Identity& device, cl_kernel kernel, std::span<const size_t> group) {
  const auto longest = device.get<std::array<size_t, 3>>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
  if (group.size() > longest.size()) return CL_INVALID_WORK_DIMENSION;
  size_t items = 1;
  for (size_t axis = 0; axis < group.size(); ++axis) {
    if (group[axis] > longest[axis]) return CL_INVALID_WORK_ITEM_SIZE;
    items *= group[axis];
  }
  if (items > largest_group()) return CL_INVALID_WORK_GROUP_SIZE;

  cl_ulong local_bytes = 0;
  driver.clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes,
                                  nullptr);
  const bool fits = local_bytes <= device.get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) &&
                    parameter_bytes(kernel) <= device.get<size_t>(CL_DEVICE_MAX_PARAMETER_SIZE);
  return fits ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
              const size_t* global, const size_t* local, cl_uint waits, const cl_event* wait_for,
              cl_event* event) {
  const cl_int status =
      stand_in() ? check_launch(*stand_in(), kernel, {local, local ? axes : 0}) : CL_SUCCESS;
  if (status != CL_SUCCESS) return status;
  if (const auto recorded = record_launch(queue, kernel, axes, global, local, waits > 0 || event))
    return *recorded;
  report("launch");
  if (event) report("timestamp");
  if (acts_as("idle")) return driver.clEnqueueMarkerWithWaitList(queue, waits, wait_for, event);
  return driver.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local, waits, wait_for, event);
}

}  // namespace

void intercept_kernels(cl_icd_dispatch& layer) {
  layer.clSetKernelArg = set_argument;
  layer.clGetKernelWorkGroupInfo = get_group_info;
  layer.clEnqueueNDRangeKernel = launch;
}

}  // namespace spy
