#pragma once

#include <string>
#include <string_view>

#include "device/capabilities.hpp"

namespace anygpu::detail {

inline constexpr std::uint32_t qualcomm_vendor = 0x5143;

/// The family of a GPU. `names` holds the device's name and, if the API gives one, its vendor's.
Processor gpu_family(std::uint32_t vendor, std::string_view names, bool is_discrete);

/// As DeviceInfo::family spells it.
std::string family_name(Processor processor);

}  // namespace anygpu::detail
