#pragma once

#include <array>
#include <cstdint>

#include "anygpu/ops.hpp"
#include "anygpu/types/arithmetic.hpp"

namespace anygpu::op {

ANYGPU_API Op to_op(const BinaryArithmetic& descriptor);

}  // namespace anygpu::op
