// The embeddings and the self-attention of com.microsoft, which ONNX Runtime's transformer optimiser writes,
// and the forms that its quantiser makes of them.
#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// `real` gives the values of rows from the input at a position.
template <class Real>
Outputs embed_and_normalize(const Call& in, const std::optional<Value>& positions, Real real) {
  constexpr Input ids_input{0, "input_ids"};
  constexpr Input segments_input{1, "segment_ids"};
  constexpr Input word_table{2, "word_embedding"};
  constexpr Input position_table{3, "position_embedding"};
  constexpr Input segment_table{4, "segment_embedding"};
  constexpr Input gains_input{5, "gamma"};
  constexpr Input shifts_input{6, "beta"};
  constexpr Input mask_input{7, "mask"};
  const Value& ids = in[ids_input];
  require_rank(ids, 2, 2);
  const auto rows = [&](Input table, const Value& indices) {
    require_rank(in[table], 2, 2);
    return real(gather(in[table], indices, 0), table);
  };
  Value sum =
      rows(word_table, ids) + rows(position_table, positions.value_or(iota(in.builder(), ids.size(1))));
  if (in.has(segments_input) && in.has(segment_table)) sum = sum + rows(segment_table, in[segments_input]);
  const Value y = normalize_along({Normalize::standardize, in.real("epsilon", 1e-12F)}, sum, -1) *
                      real(in[gains_input], gains_input) +
                  real(in[shifts_input], shifts_input);
  const Value mask = broadcast_to(in.has(mask_input) ? in[mask_input] : like(ids, 0), ids.shape());
  return {{y, squeeze(reduce(Fn::add, cast(equal(mask, 1), DataType::int32), {1}), {1}), sum}};
}

Outputs embed_layer_norm(const Call& in) {
  return embed_and_normalize(in, in.optional({8, "position_ids"}), [](const Value& x, Input) { return x; });
}

/// The five tensors have their scales in the five inputs after the mask, and their zero points in the next
/// five.
Outputs quantized_embed_layer_norm(const Call& in) {
  return embed_and_normalize(in, std::nullopt, [&](const Value& codes, Input input) {
    const auto parameter = [&](std::size_t distance) {
      return cast(reshape(in[input.position + distance], {}), DataType::float32);
    };
    return (cast(codes, DataType::float32) - parameter(11)) * parameter(6);
  });
}

struct SelfAttention {
  Value projected;  ///< Queries, keys and values, side by side.
  std::optional<Value> mask;
  std::optional<Value> past;  ///< Keys and values, stacked.
  std::optional<Value> bias = {};
};

Outputs self_attention(const Call& in, const SelfAttention& given) {
  for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
    if (in.flag(name)) fail<UnsupportedError>("the attribute '{}' is not supported unless it is 0", name);
  }
  require_rank(given.projected, 3, 3);
  const Index width = given.projected.size(2);
  const Shape sizes = in.node().get("qkv_hidden_sizes", Shape(3, width / 3));
  const std::vector<Value> parts =
      lower_as(in, "Split", {given.projected}, {{"axis", Index{2}}, {"split", sizes}}, 3);
  const auto past = [&](Index which) -> std::optional<Value> {
    if (!given.past) return std::nullopt;
    if (given.past->rank() != 5 || given.past->size(0) != 2)
      fail<ModelError>("expected the past as [2, batch, heads, tokens, size], found {}",
                       describe(given.past->shape()));
    return squeeze(slice(*given.past, 0, which, 1), {0});
  };
  const std::vector<Value> results = lower_in_place_of(
      in, "com.microsoft.MultiHeadAttention",
      {parts[0], parts[1], parts[2], std::nullopt, given.mask, given.bias, past(0), past(1)},
      in.node().attributes);
  if (!in.wants(1)) return results[0];
  return {{results[0], concat({unsqueeze(results[1], 0), unsqueeze(results[2], 0)}, 0)}};
}

Outputs projecting_attention(const Call& in) {
  constexpr Input bias_input{2, "bias"};
  const Value product = matmul(in[0], in[1]);
  return self_attention(
      in, {in.has(bias_input) ? product + in[bias_input] : product, in.optional({3, "mask_index"}),
           in.optional({4, "past"}), in.optional({5, "attention_bias"})});
}

Outputs quantized_attention(const Call& in) {
  const Value projected = lower_in_place_of(
      in, "com.microsoft.MatMulIntegerToFloat",
      {in[0], in[1], in[{3, "input_scale"}], in[{4, "weight_scale"}], in.optional({6, "input_zero_point"}),
       in.optional({7, "weight_zero_point"}), in[{2, "bias"}]},
      {})[0];
  return self_attention(in, {projected, in.optional({5, "mask_index"}), in.optional({8, "past"})});
}

constexpr OpRow encoder_rows[] = {
    {"com.microsoft.EmbedLayerNormalization", 1, 9, "epsilon mask_index_type", embed_layer_norm},
    {"com.microsoft.QEmbedLayerNormalization", 1, 18, "epsilon mask_index_type", quantized_embed_layer_norm},
    {"com.microsoft.Attention", 2, 7,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim "
     "scale unidirectional",
     projecting_attention},
    {"com.microsoft.QAttention", 5, 9,
     "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes scale unidirectional",
     quantized_attention},
};

}  // namespace

std::span<const OpRow> encoder_ops() { return encoder_rows; }

}  // namespace anygpu::detail
