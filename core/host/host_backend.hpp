#pragma once

#include "device/backend.hpp"

namespace anygpu::detail {

/// The CPU as a device. `threads` of 0 takes one for each core that the process may use.
BackendPtr open_host(int threads);

}  // namespace anygpu::detail
