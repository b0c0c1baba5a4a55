#pragma once

#include <vector>

#include "device/capabilities.hpp"
#include "ir/function.hpp"

// Taking an epilogue apart again, for kernels that cannot hold all of it.
namespace anygpu::detail {

/// How many arrays its kernel takes.
Index bindings_of(const Instruction& instruction, const Capabilities& capabilities);

/// Whether it stores its primitive's result as it is.
bool has_plain_epilogue(const Instruction& instruction);

/// The primitive alone, into a new array of this layout, and then the epilogue as a Map.
std::vector<Instruction> unfused(Instruction instruction, const Layout& between, Function& function);

/// Two instructions, each simpler, if it needs more bindings than the device has. Otherwise none.
std::vector<Instruction> with_fewer_bindings(const Instruction& instruction, Function& function,
                                             const Capabilities& capabilities);

}  // namespace anygpu::detail
