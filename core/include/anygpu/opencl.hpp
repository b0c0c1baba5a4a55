#pragma once

#include <CL/cl.h>

#include <vector>

#include "anygpu/session.hpp"

// Works in an OpenCL context that the app made. anygpu.hpp leaves this header out, since it needs OpenCL's.
namespace anygpu::opencl {

/// A device that does all its work in this queue, which must be in-order. It retains the queue and its
/// context.
ANYGPU_API Device adopt(cl_command_queue queue, const DeviceOptions& options = {});

/// A tensor at the start of a buffer of that context, which it retains. Kernels work in the buffer itself if
/// it is CL_MEM_READ_WRITE and has `spare_bytes` to spare. Otherwise the device copies it.
ANYGPU_API Tensor wrap(const Device& device, cl_mem buffer, DataType type, Shape shape);

/// Adds a run to the queue, behind the events in `wait`, and returns an event for its end, which the caller
/// releases. It does not block if all the tensors are on the device and the model needs no help from the
/// host.
ANYGPU_API cl_event enqueue(Session& session, const NamedTensors& inputs, const NamedTensors& outputs,
                            const std::vector<cl_event>& wait = {});

}  // namespace anygpu::opencl
