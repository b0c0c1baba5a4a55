#pragma once

#include "replay.hpp"

namespace anygpu::detail::opencl {

/// Records with cl_khr_command_buffer. Empty unless the device has it in a revision that is known here.
RecordFunction command_buffer_recorder(cl_device_id device);

}  // namespace anygpu::detail::opencl
