#pragma once

#include <filesystem>

#include "device/backend.hpp"

namespace anygpu::detail::conform {

/// A back end that runs its work on `device`, but writes each kernel's source into `folder` before compiling
/// it.
BackendPtr dumping_kernels(BackendPtr device, std::filesystem::path folder);

}  // namespace anygpu::detail::conform
