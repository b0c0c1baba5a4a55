#pragma once

#include "select/launch_builder.hpp"

namespace anygpu::detail {

/// For kernels/blocked.h.
void declare_blocked_panels(LaunchBuilder& launch, const Panels& panels);

/// The launch for a legalised MatMul or Conv. It works in register tiles, or in blocks that go through shared
/// memory.
Step gemm_launch(const Instruction& gemm, const Function& function, const Target& target);

}  // namespace anygpu::detail
