#pragma once

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

/// From opset 29 on, a Gemm's A may have any rank.
void require_gemm_ranks(const Call& in, const Value& a, const Value& b);

}  // namespace anygpu::detail
