#pragma once

#include <optional>

#include "identities.hpp"

namespace spy {

/// Null if the device is not disguised.
const Identity* identity_of(cl_device_id device);

/// The driver's own handle for a device that the layer has listed.
cl_device_id undisguised(cl_device_id device);

/// The size of the device's memory, unless it is left to the driver.
std::optional<cl_ulong> heap_bytes();

}  // namespace spy
