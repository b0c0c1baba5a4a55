#pragma once

#include "device/backend.hpp"

namespace anygpu::detail::conform {

/// The plain reference as a device, so that whole graphs can run on it.
BackendPtr open_reference();

}  // namespace anygpu::detail::conform
