#pragma once

#include <array>

#include "lower/common/op_row.hpp"

namespace anygpu::detail {

std::span<const OpRow> elementwise_ops();
std::span<const OpRow> shape_ops();
std::span<const OpRow> copy_ops();
std::span<const OpRow> matrix_ops();
std::span<const OpRow> window_ops();
std::span<const OpRow> reduction_ops();
std::span<const OpRow> normalization_ops();
std::span<const OpRow> index_ops();
std::span<const OpRow> ranking_ops();
std::span<const OpRow> resample_ops();
std::span<const OpRow> sampling_ops();
std::span<const OpRow> signal_ops();
std::span<const OpRow> loss_ops();
std::span<const OpRow> recurrent_ops();
std::span<const OpRow> attention_ops();
std::span<const OpRow> quantized_ops();
std::span<const OpRow> random_ops();
// Of the domain com.microsoft.
std::span<const OpRow> qlinear_ops();
std::span<const OpRow> low_bit_ops();
std::span<const OpRow> fused_ops();
std::span<const OpRow> encoder_ops();
std::span<const OpRow> decoder_ops();

inline constexpr std::array onnx_tables{
    elementwise_ops,   shape_ops,    copy_ops,    matrix_ops,   window_ops,    reduction_ops,
    normalization_ops, index_ops,    ranking_ops, resample_ops, recurrent_ops, attention_ops,
    quantized_ops,     random_ops,   qlinear_ops, low_bit_ops,  fused_ops,     decoder_ops,
    encoder_ops,       sampling_ops, signal_ops,  loss_ops};

/// Lowers an ONNX op as a part of another. Inputs whose elements it must see have to be `known` already.
std::vector<Value> lower_as(const Call& whole, std::string_view kind, const std::vector<Value>& inputs,
                            Attributes attributes = {}, std::size_t outputs = 1);
/// The same with optional inputs, and with the outputs that the whole op wants.
std::vector<Value> lower_in_place_of(const Call& whole, std::string_view kind,
                                     std::vector<std::optional<Value>> inputs, Attributes attributes);

}  // namespace anygpu::detail
