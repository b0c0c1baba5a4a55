// The ops of com.microsoft that onnxruntime-genai's model builder writes, with their meanings on ONNX
// Runtime's CPU.
#include <cmath>
#include <utility>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/attention.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// Queries, keys and values, by head.
using Projections = std::array<Value, 3>;

void refuse_inputs(const Call& in, std::initializer_list<Input> inputs) {
  for (const Input input : inputs) {
    if (in.has(input))
      fail<UnsupportedError>("{} is not supported; build the model without it", input.label());
  }
}

void refuse_flags(const Call& in, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (in.integer(name, 0) > 0)
      fail<UnsupportedError>("the attribute '{}' is not supported unless it is 0", name);
  }
}

/// As an op of its own would leave it.
Value stored(const Value& x) {
  const Value result = rounded(x);
  x.builder->narrow(result);
  return result;
}

float scale_for(const Call& in, const Value& queries) {
  const float scale = in.real("scale", 0);
  return scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(queries.size(3)));
}

/// [batch, tokens], given the first position of each row.
Value counted_from(const Value& first, Index tokens) {
  return reshape(first, {first.count(), 1}) + cast(iota(*first.builder, tokens), first.type);
}

/// The cosines and sines lie in tables with a row for each position.
Value turned_at(const Value& positions, const Value& x, const Value& cosines, const Value& sines, Index pairs,
                bool is_interleaved) {
  const auto rows = [&](const Value& table) {
    require_rank(table, 2, 2);
    if (table.size(1) < pairs)
      fail<ModelError>("expected cosines and sines for {} pairs, found the shape {}", pairs,
                       describe(table.shape()));
    return slice(gather(table, positions, 0), 2, 0, pairs);
  };
  return rotate_heads(x, rows(cosines), rows(sines), is_interleaved);
}

Outputs microsoft_rotary_embedding(const Call& in) {
  constexpr Input positions_input{1, "position_ids"};
  constexpr Input cosines_input{2, "cos_cache"};
  constexpr Input sines_input{3, "sin_cache"};
  refuse_flags(in, {"is_packed_batching"});
  if (in.real("scale", 1) != 1)
    fail<UnsupportedError>("the attribute 'scale' is not supported unless it is 1");
  require_rank(in[0], 3, 4);
  require_rank(in[cosines_input], 2, 2);
  const Index turned = in.integer("rotary_embedding_dim", 0);
  const Index pairs = turned > 0 ? turned / 2 : in[cosines_input].size(1);
  const Index stated_heads = in.integer("num_heads", 0);
  const Index heads = stated_heads > 0 ? stated_heads : in[0].size(-1) / std::max<Index>(2 * pairs, 1);
  const Value x = in[0].rank() == 4 ? in[0] : split_heads(in[0], heads);
  const Value& given = in[positions_input];
  require_rank(given, 0, 2);
  const Value positions = given.rank() == 2 ? given : counted_from(reshape(given, {1}), x.size(2));
  const Value y = turned_at(positions, x, in[cosines_input], in[sines_input], pairs, in.flag("interleaved"));
  return in[0].rank() == 4 ? y : join_heads(y);
}

class GroupedAttention {
 public:
  explicit GroupedAttention(const Call& in) : in_(in) {
    refuse_inputs(in, {{11, "head_sink"}, {12, "k_scale"}, {13, "v_scale"}, {16, "query_seqlens"}});
    refuse_flags(in, {"smooth_softmax", "sliding_window_cache", "qk_output", "kv_cache_bit_width"});
    in.choice("k_quant_type", {"NONE"});
    in.choice("v_quant_type", {"NONE"});
  }

  Outputs lower() const {
    auto [queries, keys, values] = projections();
    const Index tokens = queries.size(2);
    if (keys.size(2) != tokens)
      fail<UnsupportedError>("{} queries with {} new keys are not supported; they must be as many", tokens,
                             keys.size(2));
    const Index room = room_for(tokens);
    // Looking the lengths up fails the run for one that is out of range. A prompt's padding counts as tokens.
    const Value last = gather(iota(in_.builder(), room), reshape(in_[lengths_input], {queries.size(0)}), 0);
    const Value first = at_least(last - static_cast<double>(tokens - 1), 0);
    queries = prepared(queries, {14, "q_norm_weight"}, "q_norm_epsilon", first);
    keys = prepared(keys, {15, "k_norm_weight"}, "k_norm_epsilon", first);
    keys = present(past_keys_input, keys, first, room);
    values = present(past_values_input, values, first, room);

    Attending how{
        .scale = scale_for(in_, queries), .cap = in_.real("softcap", 0), .lengths = {{first, tokens}}};
    if (in_.has(bias_input)) {
      require_rank(in_[bias_input], 4, 4);
      require_same_type(queries, in_[bias_input]);
      how.bias = with_length(in_[bias_input], 3, room);
    }
    if (in_.flag("causal", true)) how.fresh_keys = tokens;
    how.window = std::max<Index>(in_.integer("local_window_size", -1), 0);
    return {{join_heads(attend(queries, keys, values, how)), keys, values}};
  }

 private:
  static constexpr Input keys_input{1, "key"};
  static constexpr Input values_input{2, "value"};
  static constexpr Input past_keys_input{3, "past_key"};
  static constexpr Input past_values_input{4, "past_value"};
  static constexpr Input lengths_input{5, "seqlens_k"};
  static constexpr Input total_input{6, "total_sequence_length"};
  static constexpr Input cosines_input{7, "cos_cache"};
  static constexpr Input sines_input{8, "sin_cache"};
  static constexpr Input positions_input{9, "position_ids"};
  static constexpr Input bias_input{10, "attention_bias"};

  Projections projections() const {
    const Index heads = in_.required<Index>("num_heads");
    const Index shared = in_.required<Index>("kv_num_heads");
    if (heads < 1 || shared < 1) fail<ModelError>("'num_heads' and 'kv_num_heads' must be positive");
    if (in_.has(keys_input))
      return {split_heads(in_[0], heads), split_heads(in_[keys_input], shared),
              split_heads(in_[values_input], shared)};
    const Value all = split_heads(in_[0], heads + 2 * shared);
    return {slice(all, 1, 0, heads), slice(all, 1, heads, shared), slice(all, 1, heads + shared, shared)};
  }

  bool is_in_place(Input past) const {
    const Caches* const caches = in_.builder().caches();
    return caches && in_.has(past) && caches->is_past(in_[past]);
  }

  /// The tokens of the present keys and values.
  Index room_for(Index tokens) const {
    if (in_.has(past_keys_input)) require_rank(in_[past_keys_input], 4, 4);
    const Index past = in_.has(past_keys_input) ? in_[past_keys_input].size(2) : 0;
    const bool appends = is_in_place(past_keys_input);
    if (appends && !in_.builder().is_constant(in_[total_input])) return past + tokens;
    const auto total = saturating_cast<Index>(in_.number(total_input));
    check_magnitudes({total}, total_input.label());
    if (appends ? total != past + tokens : total < tokens)
      fail<ModelError>("{} is {}, but there are {} past tokens and {} new ones", total_input.label(), total,
                       past, tokens);
    return std::max(total, past);
  }

  /// Queries or keys, normalised and turned as the node asks.
  Value prepared(Value x, Input gains, std::string_view epsilon, const Value& first) const {
    if (in_.has(gains)) {
      const Normalize norm{Normalize::root_mean_square,
                           in_.real(epsilon, in_.real("qk_norm_epsilon", 1e-6F))};
      x = normalize_along(norm, x, -1) * broadcast_to(in_[gains], x.shape());
    }
    if (!in_.flag("do_rotary")) return in_.has(gains) ? stored(x) : x;
    require_rank(in_[cosines_input], 2, 2);
    const Value positions =
        in_.has(positions_input) ? given_positions(x.size(2)) : counted_from(first, x.size(2));
    return stored(turned_at(positions, x, in_[cosines_input], in_[sines_input], in_[cosines_input].size(1),
                            in_.flag("rotary_interleaved")));
  }

  Value given_positions(Index tokens) const {
    const Value& given = in_[positions_input];
    require_rank(given, 2, 2);
    return given.size(1) == tokens ? given : counted_from(slice(given, 1, 0, 1), tokens);
  }

  Value present(Input past, const Value& fresh, const Value& first, Index room) const {
    if (is_in_place(past)) return in_.builder().caches()->append(in_[past], fresh, 2, {{first}});
    const Index tokens = fresh.size(2);
    if (room == tokens) return fresh;
    const Shape shape{fresh.size(0), fresh.size(1), room, fresh.size(3)};
    const Value zero = like(fresh, 0);
    const Value starts = reshape(first, {first.count(), 1, 1, 1});
    Value kept = broadcast_to(zero, shape);
    if (in_.has(past) && in_[past].count() > 0) {
      require_rank(in_[past], 4, 4);
      const Value padded = with_length(in_[past], 2, room);
      kept = where(iota(in_.builder(), room, 1) < starts, broadcast_to(padded, shape), zero);
    }
    return scatter({.has_no_repeats = true}, kept, starts + iota(in_.builder(), tokens, 1), fresh, 2);
  }

  const Call& in_;
};

Projections multi_head_projections(const Call& in) {
  constexpr Input keys_input{1, "key"};
  constexpr Input values_input{2, "value"};
  constexpr Input bias_input{3, "bias"};
  const Index heads = in.required<Index>("num_heads");
  // From [batch, tokens, heads, parts, size].
  const auto unpacked = [](const Value& x, Index parts, Index which) {
    require_rank(x, 5, 5);
    if (x.size(3) != parts)
      fail<ModelError>("expected {} packed parts, found the shape {}", parts, describe(x.shape()));
    return permute(squeeze(slice(x, 3, which, 1), {3}), {0, 2, 1, 3});
  };
  const auto part = [&](Input input) {
    if (!in.has(keys_input)) return unpacked(in[0], 3, static_cast<Index>(input.position));
    if (input.position > 0 && !in.has(values_input))
      return unpacked(in[keys_input], 2, static_cast<Index>(input.position) - 1);
    return input.position > 0 && in[input].rank() == 4 ? in[input] : split_heads(in[input], heads);
  };
  Projections all{part(0), part(keys_input), part(values_input)};
  if (!in.has(bias_input)) return all;
  Index size = 0;
  for (const Value& each : all) size += each.size(1) * each.size(3);
  const Value bias = reshape(in[bias_input], {size});
  // Keys and values that come by head have had their bias already.
  const std::size_t biased = in.has(keys_input) && in[keys_input].rank() == 4 ? 1 : 3;
  for (Index first = 0; Value & each : std::span(all).first(biased)) {
    const Index own = each.size(1) * each.size(3);
    each = stored(each + reshape(slice(bias, 0, std::exchange(first, first + own), own),
                                 {each.size(1), 1, each.size(3)}));
  }
  return all;
}

std::optional<Value> multi_head_bias(const Call& in, const Value& keys) {
  constexpr Input mask_input{4, "key_padding_mask"};
  constexpr Input bias_input{5, "attention_bias"};
  if (in.has(bias_input)) require_same_type(keys, in[bias_input]);
  if (!in.has(mask_input)) return in.optional(bias_input);
  const Value& mask = in[mask_input];
  require_rank(mask, 1, 3);
  const Index batch = keys.size(0);
  const bool has_starts = mask.shape() == Shape{2 * batch};
  if (mask.size(0) != batch && !has_starts)
    fail<UnsupportedError>(
        "{} has the shape {}, but only one with a row for each of the batch's {} is supported",
        mask_input.label(), describe(mask.shape()), batch);
  // A mask of one axis holds where each row's keys end, and then perhaps where they start.
  const auto is_before = [&](Index first) {
    return cast(iota(in.builder(), keys.size(2)), mask.type) <
           reshape(slice(mask, 0, first, batch), {batch, 1, 1, 1});
  };
  const Value is_seen =
      has_starts         ? is_before(0) & logical_not(is_before(batch))
      : mask.rank() == 1 ? is_before(0)
                         : reshape(mask, {batch, 1, mask.rank() == 3 ? mask.size(1) : 1, mask.size(-1)}) > 0;
  const Value bias = where(is_seen, like(keys, 0), like(keys, in.real("mask_filter_value", -10'000)));
  return in.has(bias_input) ? bias + in[bias_input] : bias;
}

Outputs multi_head_attention(const Call& in) {
  constexpr Input past_keys_input{6, "past_key"};
  constexpr Input past_values_input{7, "past_value"};
  refuse_inputs(in, {{8, "past_sequence_length"}, {9, "cache_indirection"}});
  auto [queries, keys, values] = multi_head_projections(in);
  const Index fresh_keys = keys.size(2);
  if (in.has(past_keys_input)) {
    keys = concat({in[past_keys_input], keys}, 2);
    values = concat({in[past_values_input], values}, 2);
  }
  Attending how{.scale = scale_for(in, queries), .bias = multi_head_bias(in, keys)};
  if (in.flag("unidirectional") && queries.size(2) > 1) how.fresh_keys = fresh_keys;
  return {{join_heads(attend(queries, keys, values, how)), keys, values}};
}

Value rms_normalized(const Call& in, const Value& x, const Value& gains, float epsilon) {
  const Normalize norm{Normalize::root_mean_square, in.real("epsilon", epsilon)};
  return retyped(normalize(norm, cast(x, compute_type(gains.type)), in.integer("axis", -1)), gains.type) *
         broadcast_to(gains, x.shape());
}

Outputs skip_rms_norm(const Call& in) {
  constexpr Input skip_input{1, "skip"};
  constexpr Input gains_input{2, "gamma"};
  constexpr Input bias_input{3, "bias"};
  if (in.wants(1) || in.wants(2))
    fail<UnsupportedError>("the outputs 'mean' and 'inv_std_var' are not supported");
  Value sum = in[0] + in[skip_input];
  sum = stored(in.has(bias_input) ? sum + in[bias_input] : sum);
  std::vector outputs(4, sum);
  outputs[0] = rms_normalized(in, sum, in[gains_input], 1e-12F);
  return outputs;
}

constexpr OpRow decoder_rows[] = {
    {"com.microsoft.GroupQueryAttention", 1, 17,
     "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size "
     "num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache "
     "smooth_softmax softcap v_quant_type",
     [](const Call& in) { return GroupedAttention(in).lower(); }},
    {"com.microsoft.MultiHeadAttention", 1, 10, "mask_filter_value num_heads scale unidirectional",
     multi_head_attention},
    {"com.microsoft.RotaryEmbedding", 4, 4,
     "interleaved is_packed_batching num_heads rotary_embedding_dim scale", microsoft_rotary_embedding},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 3, 4, "epsilon", skip_rms_norm},
    // ONNX Runtime keeps this one in the standard domain.
    {"SimplifiedLayerNormalization", 2, 2, "axis epsilon stash_type",
     [](const Call& in) -> Outputs { return rms_normalized(in, in[0], in[1], 1e-5F); }},
};

}  // namespace

std::span<const OpRow> decoder_ops() { return decoder_rows; }

}  // namespace anygpu::detail
