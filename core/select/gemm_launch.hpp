#pragma once

#include "select/select.hpp"

namespace anygpu::detail {

/// The launch for a legalised MatMul or Conv. It works in register tiles, or in blocks that go through shared
/// memory.
Step gemm_launch(const Instruction& gemm, const Function& function, const Target& target);

}  // namespace anygpu::detail
