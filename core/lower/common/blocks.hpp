#pragma once

#include <optional>

#include "lower/common/builder.hpp"

// Quantised weights, which stay in the blocked form until a kernel decodes them.
namespace anygpu::detail {

/// The scales and zero points of a tensor, each shaped as [outer, blocks, inner] or broadcasting to that.
struct BlockParameters {
  Value scales;
  std::optional<Value> zero_points;
  Index block_size = 1;
};

/// Shapes parameters that are one for the tensor, one for each position along the axis, or, if `block_size`
/// is not 0, one for each block along it.
BlockParameters parameters_along(const Value& codes, Index axis, const Value& scales,
                                 const std::optional<Value>& zero_points, Index block_size = 0);

/// (codes - zero point) * scale as float32, with the blocks along `axis`. Of constants, it makes no copy.
Value dequantize_blocks(const Value& codes, Index axis, const BlockParameters& parameters);

/// Casts what `dequantize_blocks` gave. Blocked weights are not rounded to float16, since that would
/// take a copy.
Value as_weights_of(DataType type, const Value& dequantized);

/// Gathers along the first axis of a blocked constant, and decodes only what it picks. Empty for other data.
std::optional<Value> gather_blocked(const Value& data, const Value& indices);

/// Splits each uint8 into codes of 2, 4 or 8 bits along the last axis, the lowest bits first.
Value unpack_codes(const Value& bytes, Index bits);

}  // namespace anygpu::detail
