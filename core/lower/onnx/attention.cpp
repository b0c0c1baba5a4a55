#include <cmath>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// [batch, heads, length, size], from that or from [batch, length, heads * size].
Value by_head(const Call& in, const Value& x, std::string_view heads_attribute) {
  require_rank(x, 3, 4);
  if (x.rank() == 4) return x;
  const Index heads = in.required<Index>(heads_attribute);
  if (heads < 1 || x.size(2) % heads != 0)
    fail<ModelError>("'{}' is {}, which does not divide the hidden size {}", heads_attribute, heads,
                     x.size(2));
  return permute(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), {0, 2, 1, 3});
}

Value like_input(const Value& y, const Value& input) {
  return input.rank() == 4 ? y
                           : reshape(permute(y, {0, 2, 1, 3}), {y.size(0), y.size(2), y.size(1) * y.size(3)});
}

/// Neighbouring heads of `a` share one head of `b`.
Value grouped_matmul(const Value& a, const Value& b) {
  if (b.size(1) == 0 || a.size(1) % b.size(1) != 0) {
    fail<ModelError>("the {} query heads cannot be shared evenly among {} key and value heads", a.size(1),
                     b.size(1));
  }
  const Value grouped = reshape(a, {a.size(0), b.size(1), a.size(1) / b.size(1), a.size(2), a.size(3)});
  return reshape(matmul(grouped, unsqueeze(b, 2)), {a.size(0), a.size(1), a.size(2), b.size(3)});
}

Value masked(const Call& in, Value scores, Index past) {
  constexpr Input mask_input{3, "attn_mask"};
  constexpr Input key_lengths_input{6, "nonpad_kv_seqlen"};
  const Value never = like(scores, -INFINITY);
  const Value keys = iota(in.builder(), scores.size(3));
  if (in.has(mask_input)) {
    require_rank(in[mask_input], 1, 4);
    const Value bias = in[mask_input].type == DataType::boolean
                           ? where(in[mask_input], like(scores, 0), never)
                           : cast(in[mask_input], scores.type);
    const Index missing = std::max<Index>(scores.size(3) - bias.size(-1), 0);
    scores =
        scores + broadcast_to(pad_axis(bias, bias.rank() - 1, 0, missing, "constant", never), scores.shape());
  }
  if (in.flag("is_causal"))
    scores = where(iota(in.builder(), scores.size(2), 1) + static_cast<double>(past) < keys, never, scores);
  if (in.has(key_lengths_input))
    scores = where(
        cast(keys, in[key_lengths_input].type) < reshape(in[key_lengths_input], {scores.size(0), 1, 1, 1}),
        scores, never);
  return scores;
}

Outputs attention(const Call& in) {
  constexpr Input query_input{0, "Q"};
  constexpr Input key_input{1, "K"};
  constexpr Input value_input{2, "V"};
  constexpr Input past_key_input{4, "past_key"};
  constexpr Input past_value_input{5, "past_value"};
  const Value queries = by_head(in, in[query_input], "q_num_heads");
  const auto with_past = [&](Input input, Input past) {
    const Value now = by_head(in, in[input], "kv_num_heads");
    return in.has(past) ? concat({in[past], now}, 2) : now;
  };
  const Value keys = with_past(key_input, past_key_input);
  const Value values = with_past(value_input, past_value_input);
  const float scale = in.real("scale", 1 / std::sqrt(static_cast<float>(queries.size(3))));
  const float cap = in.real("softcap", 0);

  const Value scores = grouped_matmul(queries, move_axis(keys, -1, -2)) * scale;
  const Value biased = masked(in, scores, in.has(past_key_input) ? in[past_key_input].size(2) : 0);
  // ONNX 1.21 caps after adding the mask. What is masked out must stay so, not become -softcap.
  const Value capped =
      cap > 0 ? where(equal(biased, like(biased, -INFINITY)), biased, tanh(biased / cap) * cap) : biased;
  const Value weights = normalize_along({.kind = Normalize::softmax, .zeroes_masked_rows = true}, capped, -1);
  const Index shown = in.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3)
    fail<ModelError>("'qk_matmul_output_mode' must be from 0 to 3, but it is {}", shown);
  const Value y = like_input(grouped_matmul(cast(weights, values.type), values), in[query_input]);
  return {{cast(y, queries.type), keys, values, std::array{scores, biased, capped, weights}[shown]}};
}

Outputs rotary_embedding(const Call& in) {
  constexpr Input x_input{0, "X"};
  constexpr Input cos_cache_input{1, "cos_cache"};
  constexpr Input sin_cache_input{2, "sin_cache"};
  constexpr Input position_ids_input{3, "position_ids"};
  const Value x = by_head(in, in[x_input], "num_heads");
  const Index stated = in.integer("rotary_embedding_dim", 0);
  const Index turned = stated == 0 ? x.size(3) : stated;
  if (turned < 0 || turned % 2 != 0 || turned > x.size(3)) {
    fail<ModelError>("'rotary_embedding_dim' must be even and at most the head size {}, but it is {}",
                     x.size(3), turned);
  }
  const auto table = [&](Input input) {
    const Value rows = in.has(position_ids_input) ? gather(in[input], in[position_ids_input], 0) : in[input];
    require_rank(rows, 3, 3);
    return unsqueeze(slice(rows, 2, 0, std::min(turned / 2, rows.size(2))), 1);
  };
  const Value cosine = table(cos_cache_input);
  const Value sine = table(sin_cache_input);
  const bool interleaved = in.flag("interleaved");
  const Value real = slice(x, 3, 0, turned / 2, interleaved ? 2 : 1);
  const Value imaginary = slice(x, 3, interleaved ? 1 : turned / 2, turned / 2, interleaved ? 2 : 1);
  const Index pair_axis = interleaved ? 4 : 3;
  const Value pairs = concat({unsqueeze(real * cosine - imaginary * sine, pair_axis),
                              unsqueeze(real * sine + imaginary * cosine, pair_axis)},
                             pair_axis);
  const Value rotated = reshape(pairs, {x.size(0), x.size(1), x.size(2), turned});
  return like_input(concat({rotated, slice(x, 3, turned, x.size(3) - turned)}, 3), in[x_input]);
}

constexpr OpRow attention_rows[] = {
    // softmax_precision is always met: no softmax here is taken in less than float32.
    {"Attention", 3, 7,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision", attention},
    {"RotaryEmbedding", 3, 4, "interleaved num_heads rotary_embedding_dim", rotary_embedding},
};

}  // namespace

std::span<const OpRow> attention_ops() { return attention_rows; }

}  // namespace anygpu::detail
