// The ops whose weights are quantised in blocks: those of com.microsoft, and GGUF's product.
#include "base/fail.hpp"
#include "formats/gguf_blocks.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/blocks.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Index block_size_of(const Call& in, Index fallback) {
  const Index size = in.integer("block_size", fallback);
  if (size < 1) fail<ModelError>("'block_size' must be positive, but it is {}", size);
  return size;
}

/// Unsigned codes with no zero point of their own are centred on this one.
Value middle_code(const Call& in, Index bits) {
  return in.builder().scalar(std::ldexp(1, static_cast<int>(bits) - 1), int32);
}

/// As many codes as there are scales. Each line of them is padded to whole bytes.
Value unpacked_like(const Value& scales, const Value& packed, Index bits) {
  Shape lines = scales.shape();
  lines.back() = ceil_div(lines.back() * bits, 8);
  return slice(unpack_codes(reshape(packed, lines), bits), -1, 0, scales.size(-1));
}

Outputs matmul_nbits(const Call& in) {
  constexpr Input codes_input{1, "B"};
  constexpr Input scales_input{2, "scales"};
  constexpr Input zero_points_input{3, "zero_points"};
  constexpr Input groups_input{4, "g_idx"};
  constexpr Input bias_input{5, "bias"};
  if (in.flag("weight_prepacked"))
    fail<UnsupportedError>(
        "weights that were prepacked for CUDA are not supported; quantise the model without that option");
  const Index k = in.required<Index>("K");
  const Index columns = in.required<Index>("N");
  const Index bits = in.integer("bits", 4);
  const Index block_size = block_size_of(in, 0);
  const Index blocks = ceil_div(k, block_size);
  const Value codes = reshape(unpack_codes(in[codes_input], bits), {columns, blocks * block_size});
  if (k < 1) fail<ModelError>("'K' must be positive, but it is {}", k);

  const Value scales = reshape(in[scales_input], {columns, blocks});
  const Value zero_points = !in.has(zero_points_input) ? broadcast_to(middle_code(in, bits), scales.shape())
                            : is_float(in[zero_points_input].type)
                                ? reshape(in[zero_points_input], scales.shape())
                                : unpacked_like(scales, in[zero_points_input], bits);
  if (in.has(groups_input))
    fail<UnsupportedError>(
        "reordered blocks ('g_idx') are not supported; quantise the model without activation ordering");
  const Value weights =
      dequantize_blocks(codes, 1, {unsqueeze(scales, 2), unsqueeze(zero_points, 2), block_size});
  const Value y = matmul(in[0], permute(slice(as_weights_of(in[0].type, weights), 1, 0, k), {1, 0}));
  return in.has(bias_input) ? y + in[bias_input] : y;
}

Outputs gather_block_quantized(const Call& in) {
  constexpr Input indices_input{1, "indices"};
  constexpr Input scales_input{2, "scales"};
  constexpr Input zero_points_input{3, "zero_points"};
  const Index bits = in.integer("bits", 4);
  const bool is_packed = in[0].type == uint8;
  const Value codes = is_packed ? unpack_codes(in[0], bits) : in[0];
  const Value& scales = in[scales_input];
  require_rank(scales, codes.rank(), codes.rank());
  const Index axis = checked_axis(in.integer("quantize_axis", 1), codes.rank());
  std::optional<Value> zero_points = in.optional(zero_points_input);
  if (is_packed)
    zero_points = zero_points ? unpacked_like(scales, *zero_points, bits) : middle_code(in, bits);
  const Value table = dequantize_blocks(
      codes, axis, parameters_along(codes, axis, scales, zero_points, block_size_of(in, 128)));
  return cast(gather(table, in[indices_input], in.integer("gather_axis", 0)), scales.type);
}

Outputs gguf_product(const Call& in) {
  const ConstantPtr stored = in.builder().function().storages[in[1].storage].constant;
  return matmul(in[0],
                permute(in.builder().constant(gguf::matrix_of(in.required<Index>("type"), stored)), {1, 0}));
}

constexpr OpRow low_bit_rows[] = {
    {gguf_product_kind, 2, 2, "type", gguf_product},
    // accuracy_level only permits a less exact product.
    {"com.microsoft.MatMulNBits", 3, 6, "K N accuracy_level bits block_size weight_prepacked", matmul_nbits},
    {"com.microsoft.GatherBlockQuantized", 3, 4, "bits block_size gather_axis quantize_axis",
     gather_block_quantized},
};

}  // namespace

std::span<const OpRow> low_bit_ops() { return low_bit_rows; }

}  // namespace anygpu::detail
