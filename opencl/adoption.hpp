#pragma once

#include <CL/cl.h>

#include "device/backend.hpp"

// What stands behind <anygpu/opencl.hpp>. Those that take a device throw InputError unless it is adopted.
namespace anygpu::detail::opencl {

BackendPtr adopt(cl_command_queue queue, const DeviceOptions& options);

/// `bytes` are those of the tensor that it holds.
BufferPtr wrap(Backend& device, cl_mem memory, std::size_t bytes);

/// Holds back the queue's later work until these have ended.
void await(Backend& device, std::span<const cl_event> events);
/// An event that follows all the queue's work so far.
cl_event mark(Backend& device);

}  // namespace anygpu::detail::opencl
