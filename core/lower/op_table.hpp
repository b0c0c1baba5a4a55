#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "lower/call.hpp"

namespace anygpu::detail {

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

struct OpRow {
  std::string_view kind;
  std::size_t required_inputs;
  std::size_t most_inputs;
  std::string_view attributes;              ///< Those that the lowering handles, separated by spaces.
  Outputs (*lower)(const Call&) = nullptr;  ///< Null for control, which runtime/control.cpp carries out.
};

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
std::span<const OpRow> recurrent_ops();
std::span<const OpRow> attention_ops();
std::span<const OpRow> quantized_ops();
std::span<const OpRow> random_ops();

std::span<const OpRow> activation_layers();
std::span<const OpRow> arithmetic_layers();
std::span<const OpRow> image_layers();
std::span<const OpRow> lstm_layers();
std::span<const OpRow> movement_layers();
std::span<const OpRow> normalization_layers();
std::span<const OpRow> product_layers();
std::span<const OpRow> tflite_ops();

std::span<const OpRow> onednn_elementwise_ops();
std::span<const OpRow> onednn_normalization_ops();
std::span<const OpRow> onednn_tensor_ops();
std::span<const OpRow> onednn_window_ops();

/// Lowers an op as a part of another. Inputs whose elements it must see have to be `known` already.
std::vector<Value> lower_as(const Call& whole, std::string_view kind, const std::vector<Value>& inputs,
                            Attributes attributes = {}, std::size_t outputs = 1);

/// The kinds that a model may hold, in order.
std::vector<std::string_view> op_kinds();

/// Throws UnsupportedError for an unknown kind.
const OpRow& find_op(std::string_view kind);

/// Checks what needs no shapes, in subgraphs too: the kind, the number of inputs and the attributes' names.
void check_node(const Node& node);

}  // namespace anygpu::detail
