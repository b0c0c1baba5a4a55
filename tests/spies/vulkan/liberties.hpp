#pragma once

#include "module.hpp"

namespace spy {

/// Makes a module's arithmetic about as bad as Vulkan's rules for precision and special values allow.
void take_liberties(Module& module);

}  // namespace spy
