#pragma once

#include <vector>

#include "ir/function.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail {

/// A Scan, Find, Sort or Suppress goes through its input in order, which suits the host. These instructions
/// share that work among many work-items. There are none if the instruction is fit for a kernel as it is.
std::vector<Instruction> in_parallel_parts(const Instruction& instruction, Function& function,
                                           const Tuning& tuning);

}  // namespace anygpu::detail
