#pragma once

#include "select/select.hpp"

namespace anygpu::detail {

/// For a legal MatMul or Conv: in register tiles, or in blocks that go through shared memory.
Step product_launch(const Instruction& product, const Function& function, const Target& target);

}  // namespace anygpu::detail
