#include "lower/common/attention.hpp"

#include <cmath>

#include "base/fail.hpp"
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
  return split_heads(x, heads);
}

Value like_input(const Value& y, const Value& input) { return input.rank() == 4 ? y : join_heads(y); }

std::optional<Value> attention_bias(const Call& in, const Value& keys) {
  constexpr Input mask_input{3, "attn_mask"};
  constexpr Input key_lengths_input{6, "nonpad_kv_seqlen"};
  const Value never = like(keys, -INFINITY);
  std::optional<Value> bias;
  if (in.has(mask_input)) {
    const Value& mask = in[mask_input];
    require_rank(mask, 1, 4);
    bias = mask.type == DataType::boolean ? where(mask, like(keys, 0), never) : cast(mask, keys.type);
    bias = pad_axis(*bias, mask.rank() - 1, 0, std::max<Index>(keys.size(2) - mask.size(-1), 0), "constant",
                    never);
  }
  if (!in.has(key_lengths_input)) return bias;
  const Value& lengths = in[key_lengths_input];
  return where(
      cast(iota(in.builder(), keys.size(2)), lengths.type) < reshape(lengths, {keys.size(0), 1, 1, 1}),
      bias.value_or(like(keys, 0)), never);
}

Outputs attention(const Call& in) {
  constexpr Input query_input{0, "Q"};
  constexpr Input key_input{1, "K"};
  constexpr Input value_input{2, "V"};
  constexpr Input past_key_input{4, "past_key"};
  constexpr Input past_value_input{5, "past_value"};
  constexpr std::size_t scores_output = 3;
  const Value queries = by_head(in, in[query_input], "q_num_heads");
  const auto with_past = [&](Input input, Input past) {
    const Value now = by_head(in, in[input], "kv_num_heads");
    return in.has(past) ? concat({in[past], now}, 2) : now;
  };
  const Value keys = with_past(key_input, past_key_input);
  const Value values = with_past(value_input, past_value_input);
  // ONNX 1.21 caps after adding the mask.
  Attending how{.scale = in.real("scale", 1 / std::sqrt(static_cast<float>(queries.size(3)))),
                .cap = std::max(in.real("softcap", 0), 0.0F),
                .caps_bias = true,
                .bias = attention_bias(in, keys)};
  if (in.flag("is_causal"))
    how.fresh_keys = keys.size(2) - (in.has(past_key_input) ? in[past_key_input].size(2) : 0);
  const Index shown = in.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3)
    fail<ModelError>("'qk_matmul_output_mode' must be from 0 to 3, but it is {}", shown);
  std::vector outputs{like_input(attend(queries, keys, values, how), in[query_input]), keys, values};
  if (in.wants(scores_output)) outputs.push_back(stages_of_scores(queries, keys, how)[shown]);
  return outputs;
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
    return broadcast_to(slice(rows, 2, 0, std::min(turned / 2, rows.size(2))),
                        {rows.size(0), rows.size(1), turned / 2});
  };
  return like_input(rotate_heads(x, table(cos_cache_input), table(sin_cache_input), in.flag("interleaved")),
                    in[x_input]);
}

/// x * cosines + concat(-second, first) * sines. Only now is it known whether those two are the halves of x.
Outputs rotate_halves(const Call& in) {
  const Value& x = in[0];
  const Value& cosines = in[1];
  const Value& sines = in[2];
  const Value& first = in[3];
  const Value& second = in[4];
  const Index axis = checked_axis(in.required<Index>("axis"), first.rank());
  const auto is_half = [&](const Value& part, Index which) {
    return View(part) == View(slice(x, 3, which * x.size(3) / 2, x.size(3) / 2));
  };
  const auto is_table = [&](const Value& table) {
    return table.rank() >= 2 && table.rank() <= 4 && (table.rank() == 2 || table.size(-3) == 1) &&
           table.size(-1) == x.size(3) && broadcast_shapes(table.shape(), x.shape()) == x.shape();
  };
  if (x.rank() != 4 || axis != 3 || !suits_rotate(x, x.size(3)) || !is_half(first, 0) ||
      !is_half(second, 1) || !is_table(cosines) || !is_table(sines))
    return rounded(x * cosines) + rounded(concat({-second, first}, axis) * sines);
  const auto by_token = [&](const Value& table) {
    return squeeze(broadcast_to(table, {x.size(0), 1, x.size(2), x.size(3)}), {1});
  };
  return emit_rotate(x, by_token(cosines), by_token(sines), x.size(3), false);
}

constexpr OpRow attention_rows[] = {
    // softmax_precision is always met: no softmax here is taken in less than float32.
    {"Attention", 3, 7,
     "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision", attention},
    {"RotaryEmbedding", 3, 4, "interleaved num_heads rotary_embedding_dim", rotary_embedding},
    {rotation_kind, 5, 5, "axis", rotate_halves},
};

}  // namespace

std::span<const OpRow> attention_ops() { return attention_rows; }

}  // namespace anygpu::detail
