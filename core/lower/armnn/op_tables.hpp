#pragma once

#include <array>

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

std::span<const OpRow> activation_layers();
std::span<const OpRow> arithmetic_layers();
std::span<const OpRow> image_layers();
std::span<const OpRow> lstm_layers();
std::span<const OpRow> movement_layers();
std::span<const OpRow> normalization_layers();
std::span<const OpRow> linear_layers();

inline constexpr std::array armnn_tables{activation_layers, arithmetic_layers,    image_layers, lstm_layers,
                                         movement_layers,   normalization_layers, linear_layers};

}  // namespace anygpu::detail
