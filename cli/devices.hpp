#pragma once

#include "records.hpp"

namespace anygpu::cli {

/// Has a record for each device under "devices", and under "problems" the reasons why others are missing.
Json describe_devices();

}  // namespace anygpu::cli
