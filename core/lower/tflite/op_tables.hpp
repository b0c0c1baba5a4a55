#pragma once

#include <array>

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

std::span<const OpRow> tflite_ops();
std::span<const OpRow> tflite_update_ops();
std::span<const OpRow> tflite_window_ops();
std::span<const OpRow> tflite_recurrent_ops();
std::span<const OpRow> tflite_detection_ops();
std::span<const OpRow> stablehlo_ops();
std::span<const OpRow> mediapipe_ops();

inline constexpr std::array tflite_tables{tflite_ops,           tflite_update_ops,    tflite_window_ops,
                                          tflite_recurrent_ops, tflite_detection_ops, stablehlo_ops,
                                          mediapipe_ops};

}  // namespace anygpu::detail
