#pragma once

#include "devices.hpp"

// A context and a queue that, if asked, let other work go first. Drivers without such a hint get none.
namespace anygpu::detail::opencl {

Owned<cl_context> open_context(const FoundDevice& device, bool low_priority);
Owned<cl_command_queue> open_queue(cl_context context, const FoundDevice& device, bool low_priority);

}  // namespace anygpu::detail::opencl
