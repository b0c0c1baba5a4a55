#pragma once

#include "replay.hpp"

namespace anygpu::detail::opencl {

/// Records with cl_qcom_recordable_queues. Empty unless the device has it.
RecordFunction recordable_queue_recorder(cl_context context, cl_device_id device);

}  // namespace anygpu::detail::opencl
