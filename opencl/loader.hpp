#pragma once

namespace anygpu::detail::opencl {

/// A function of the system's OpenCL library, or null if it lacks that. Throws DeviceError if there is no
/// library.
void* find_function(const char* name);

}  // namespace anygpu::detail::opencl
