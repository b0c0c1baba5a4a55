#pragma once

#include "compiler.hpp"
#include "replay.hpp"

namespace anygpu::detail::opencl {

/// Records a few launches that each read what the one before wrote, and replays them on two inputs. Throws
/// DeviceError if the driver refuses.
bool replays_correctly(const RecordFunction& record, const Compiler& compiler, Backend& backend);

}  // namespace anygpu::detail::opencl
