#pragma once

#include <span>
#include <string_view>

#include "device/capabilities.hpp"
#include "device/command.hpp"

namespace anygpu::detail {

/// The value of ANYGPU_LIMITS, or nothing.
std::string limits_profile();

/// A driver's capabilities, cut down to those of the GPU that the profile names. Throws InputError for a name
/// that it does not know.
Capabilities limited(Capabilities capabilities, std::string_view profile = limits_profile());

/// Throws DeviceError for a launch beyond the limits. A driver with looser ones of its own would let it pass.
void check_limits(const Launch& launch, std::span<const BufferRange> ranges,
                  const Capabilities& capabilities);
void check_limit(std::string_view what, std::uint64_t found, std::uint64_t most,
                 const Capabilities& capabilities);

}  // namespace anygpu::detail
