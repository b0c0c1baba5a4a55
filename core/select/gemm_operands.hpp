#pragma once

#include "select/repack.hpp"
#include "select/tuning.hpp"

namespace anygpu::detail {

/// Gives the inputs of a MatMul or a Conv the forms that legalize.hpp describes, and sets its `panels`.
void pack_gemm(Instruction& gemm, Function& function, Repacker& repacker, const Target& target);

}  // namespace anygpu::detail
