#pragma once

#include <filesystem>

#include "device/backend.hpp"

namespace anygpu::detail::conform {

/// A back end that passes everything on to `device`, but first writes each kernel's source into `folder`.
BackendPtr dumping_kernels(BackendPtr device, std::filesystem::path folder);

}  // namespace anygpu::detail::conform
