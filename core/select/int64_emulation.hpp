#pragma once

#include <vector>

#include "ir/function.hpp"

namespace anygpu::detail {

/// For a device without 64-bit integers: instructions that do the same on their 32-bit words. Empty if this
/// one has no such integers, or does more with them than move, compare, convert, add, sum and multiply.
std::vector<Instruction> emulate_int64(const Instruction& instruction, Function& function);

}  // namespace anygpu::detail
