#pragma once

#include "anygpu/profile.hpp"
#include "device/backend.hpp"

namespace anygpu::detail {

/// From the kernel cache's folder, unless they are absent or `remeasure` is set. Measuring takes about a
/// second.
Profile::Ceilings ceilings_of(Backend& backend, const DeviceOptions& options, bool remeasure);

/// Sets the launch's `bound` and `share`.
void rate(Profile::Launch& launch, const Profile::Ceilings& ceilings);

}  // namespace anygpu::detail
