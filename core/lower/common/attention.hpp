#pragma once

#include <optional>

#include "lower/common/caches.hpp"

// What the ops for attention and rotary embedding share. Heads are [batch, heads, tokens, size].
namespace anygpu::detail {

struct Attending {
  float scale;
  float cap = 0;                   ///< If not 0, scores become tanh(score / cap) * cap.
  bool caps_bias = false;          ///< The bias is added before the cap, and what it masks out stays so.
  std::optional<Value> bias = {};  ///< It broadcasts to the scores.
  // As in the Attention primitive.
  std::optional<Positions> lengths = {};
  std::optional<Index> fresh_keys = {};
  Index window = 0;
};

/// Neighbouring heads of the queries share one head of the keys and values. A query that sees no key gets
/// zeros.
Value attend(const Value& queries, const Value& keys, const Value& values, const Attending& how);

/// The scores as they are scaled, masked and capped, and then the weights. Unlike `attend`, this stores them.
std::array<Value, 4> stages_of_scores(const Value& queries, const Value& keys, const Attending& how);

/// Turns the first elements of each head in pairs. The cosines and sines are [batch or 1, tokens, pairs].
Value rotate_heads(const Value& x, const Value& cosines, const Value& sines, bool is_interleaved);

/// Whether the Rotate primitive takes such heads, of which so many elements turn.
bool suits_rotate(const Value& x, Index turned);
/// The primitive itself, whose cosines and sines may also have one column for each element that turns.
Value emit_rotate(const Value& x, const Value& cosines, const Value& sines, Index turned,
                  bool is_interleaved);

/// From [batch, tokens, heads * size], and back.
Value split_heads(const Value& x, Index heads);
Value join_heads(const Value& x);

}  // namespace anygpu::detail
