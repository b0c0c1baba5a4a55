#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "loader.hpp"

namespace anygpu::detail::opencl {

#define ANYGPU_OPENCL_FUNCTIONS(X) \
  X(GetPlatformIDs)                \
  X(GetPlatformInfo)               \
  X(GetDeviceIDs)                  \
  X(GetDeviceInfo)                 \
  X(CreateContext)                 \
  X(RetainContext)                 \
  X(ReleaseContext)                \
  X(CreateCommandQueue)            \
  X(GetCommandQueueInfo)           \
  X(RetainCommandQueue)            \
  X(ReleaseCommandQueue)           \
  X(CreateBuffer)                  \
  X(CreateImage)                   \
  X(GetMemObjectInfo)              \
  X(RetainMemObject)               \
  X(ReleaseMemObject)              \
  X(EnqueueReadBuffer)             \
  X(EnqueueWriteBuffer)            \
  X(EnqueueCopyBuffer)             \
  X(EnqueueMapBuffer)              \
  X(EnqueueUnmapMemObject)         \
  X(CreateProgramWithSource)       \
  X(CreateProgramWithBinary)       \
  X(BuildProgram)                  \
  X(GetProgramInfo)                \
  X(GetProgramBuildInfo)           \
  X(ReleaseProgram)                \
  X(CreateKernel)                  \
  X(GetKernelWorkGroupInfo)        \
  X(SetKernelArg)                  \
  X(ReleaseKernel)                 \
  X(EnqueueNDRangeKernel)          \
  X(EnqueueMarkerWithWaitList)     \
  X(WaitForEvents)                 \
  X(GetEventInfo)                  \
  X(GetEventProfilingInfo)         \
  X(ReleaseEvent)                  \
  X(Flush)                         \
  X(Finish)

/// The loader's functions. They are found at run time, so that the library starts without a loader.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define ANYGPU_DECLARE(name) decltype(&cl##name) name;
  ANYGPU_OPENCL_FUNCTIONS(ANYGPU_DECLARE)
#undef ANYGPU_DECLARE
};

/// Throws DeviceError if this process was forked from one that had used OpenCL.
void require_own_process();

/// Throws the same, or if there is no loader.
const Api& cl();

/// Throws DeviceError unless `status` is CL_SUCCESS.
void check(cl_int status, std::string_view action);

struct Release {
  void operator()(cl_context handle) const { cl().ReleaseContext(handle); }
  void operator()(cl_command_queue handle) const { cl().ReleaseCommandQueue(handle); }
  void operator()(cl_mem handle) const { cl().ReleaseMemObject(handle); }
  void operator()(cl_program handle) const { cl().ReleaseProgram(handle); }
  void operator()(cl_kernel handle) const { cl().ReleaseKernel(handle); }
  void operator()(cl_event handle) const { cl().ReleaseEvent(handle); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls one of the clCreate functions, whose last parameter is the status.
template <class Function, class... Args>
auto create(std::string_view action, Function function, Args... args) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(args..., &status);
  check(status, action);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

/// Another reference to an object, through one of the clRetain functions.
template <class Function, class Handle>
Owned<Handle> retained(Function retain, Handle handle) {
  check(retain(handle), "retain an object");
  return Owned<Handle>(handle);
}

/// Calls one of the clGet...Info functions for a number or a handle.
template <class T, class Function, class Handle>
T info_of(std::string_view action, Function function, Handle handle, cl_uint name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer.
  check(function(handle, name, sizeof(T), static_cast<void*>(&value), nullptr), action);
  return value;
}

template <class T>
T property(cl_device_id device, cl_device_info name) {
  return info_of<T>("query a device", cl().GetDeviceInfo, device, name);
}

/// Calls one of the clGet...Info functions for a string.
template <class Function, class... Args>
std::string text_info(Function function, Args... args) {
  std::size_t size = 0;
  check(function(args..., 0, nullptr, &size), "query a property");
  std::string text(size, '\0');
  check(function(args..., size, text.data(), nullptr), "query a property");
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

}  // namespace anygpu::detail::opencl
