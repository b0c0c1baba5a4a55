#pragma once

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

std::span<const OpRow> tflite_ops();

}  // namespace anygpu::detail
