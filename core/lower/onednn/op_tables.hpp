#pragma once

#include <array>

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

std::span<const OpRow> onednn_elementwise_ops();
std::span<const OpRow> onednn_normalization_ops();
std::span<const OpRow> onednn_tensor_ops();
std::span<const OpRow> onednn_window_ops();

inline constexpr std::array onednn_tables{onednn_elementwise_ops, onednn_normalization_ops, onednn_tensor_ops,
                                          onednn_window_ops};

}  // namespace anygpu::detail
