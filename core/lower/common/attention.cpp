#include "lower/common/attention.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

/// [batch, shared heads, the heads that share one, ...]
Value grouped(const Value& x, Index shared_heads) {
  return reshape(x, {x.size(0), shared_heads, x.size(1) / shared_heads, x.size(2), x.size(3)});
}

Value grouped_matmul(const Value& a, const Value& b) {
  return reshape(matmul(grouped(a, b.size(1)), unsqueeze(b, 2)),
                 {a.size(0), a.size(1), a.size(2), b.size(3)});
}

void check_heads(const Value& queries, const Value& keys) {
  require_float(queries);
  require_same_type(queries, keys);
  if (keys.size(1) == 0 || queries.size(1) % keys.size(1) != 0) {
    fail<ModelError>("the {} query heads cannot be shared evenly among {} key and value heads",
                     queries.size(1), keys.size(1));
  }
  if (keys.size(3) != queries.size(3)) {
    fail<ModelError>("the heads of the queries {} and of the keys {} must have one size",
                     describe(queries.shape()), describe(keys.shape()));
  }
}

Value without_unseen(const Value& scores, const Attending& how) {
  Builder& builder = *scores.builder;
  const Value never = like(scores, -INFINITY);
  const Value keys = iota(builder, scores.size(3));
  if (!how.lengths && !how.fresh_keys && how.window == 0) return scores;
  Value end = how.lengths ? reshape(how.lengths->stored, {how.lengths->stored.count(), 1, 1, 1}) +
                                static_cast<double>(how.lengths->offset)
                          : like(keys, static_cast<double>(scores.size(3)));
  if (how.fresh_keys)
    end = end + at_most(iota(builder, scores.size(2), 1) + static_cast<double>(1 - *how.fresh_keys), 0);
  const Value seen = where(keys < end, scores, never);
  return how.window > 0 ? where(keys < end - static_cast<double>(how.window), never, seen) : seen;
}

Expression scoring_for(const Attending& how) {
  Epilogue terms = Epilogue::of_result(DataType::float32);
  const auto capped = [&](int score) {
    if (how.cap == 0) return score;
    const int curve = terms.apply(Fn::tanh, {terms.apply(Fn::mul, {score, terms.add_literal(1 / how.cap)})});
    return terms.apply(Fn::mul, {curve, terms.add_literal(how.cap)});
  };
  const int scaled = terms.apply(Fn::mul, {0, terms.add_literal(how.scale)});
  const int score = how.bias && how.caps_bias ? scaled : capped(scaled);
  if (!how.bias) return terms.expression;
  const int biased = terms.apply(Fn::add, {score, terms.add({Fn::operand, DataType::float32})});
  if (how.caps_bias && how.cap != 0)
    terms.apply(Fn::select,
                {terms.apply(Fn::equal, {biased, terms.add_literal(-INFINITY)}), biased, capped(biased)});
  return terms.expression;
}

}  // namespace

std::array<Value, 4> stages_of_scores(const Value& queries, const Value& keys, const Attending& how) {
  check_heads(queries, keys);
  const auto capped = [&](const Value& x) {
    return how.cap == 0 ? x : where(equal(x, -INFINITY), x, tanh(x / how.cap) * how.cap);
  };
  const Value scaled = grouped_matmul(queries, move_axis(keys, -1, -2)) * how.scale;
  const Value unbiased = how.caps_bias ? scaled : capped(scaled);
  const Value masked =
      without_unseen(how.bias ? unbiased + broadcast_to(*how.bias, scaled.shape()) : unbiased, how);
  const Value scores = how.caps_bias ? capped(masked) : masked;
  return {scaled, masked, scores,
          normalize_along({.kind = Normalize::softmax, .zeroes_masked_rows = true}, scores, -1)};
}

Value attend(const Value& queries, const Value& keys, const Value& values, const Attending& how) {
  check_heads(queries, keys);
  require_float(values);
  if (values.size(1) != keys.size(1) || values.size(2) != keys.size(2)) {
    fail<ModelError>("the keys {} and the values {} must have the same heads and tokens",
                     describe(keys.shape()), describe(values.shape()));
  }
  const auto suits = [](const Value& x) {
    return compute_type(x.type) == DataType::float32 && x.count() > 0;
  };
  if (!suits(queries) || !suits(keys) || !suits(values))
    return cast(grouped_matmul(cast(stages_of_scores(queries, keys, how)[3], values.type), values),
                queries.type);

  const Index shared = keys.size(1);
  const Value rows = grouped(queries, shared);
  const Shape batch = slice_of(rows.shape(), 0, 3);
  const auto for_each_head = [&](const Value& x) {
    return broadcast_to(unsqueeze(x, 2), joined(batch, {x.size(2), x.size(3)}));
  };
  const Shape scores{queries.size(0), queries.size(1), queries.size(2), keys.size(2)};
  std::vector<View> inputs{rows, move_axis(for_each_head(keys), -1, -2), for_each_head(values)};
  if (how.bias) inputs.push_back(grouped(broadcast_to(*how.bias, scores), shared));
  if (how.lengths) {
    const Value& lengths = how.lengths->stored;
    inputs.push_back(grouped(broadcast_to(reshape(lengths, {lengths.count(), 1, 1, 1}), scores), shared));
  }
  const Attention attention{scoring_for(how), Attention::zero_if_all_masked,
                            how.lengths ? std::optional(how.lengths->offset) : std::nullopt, how.fresh_keys,
                            how.window};
  // A token's heads lie together, as the next product wants them.
  const Layout layout = Layout::dense(joined(batch, {scores[2], values.size(3)}), {0, 3, 1, 2, 4});
  return reshape(queries.builder->emit(attention, inputs, queries.type, layout),
                 {scores[0], scores[1], scores[2], values.size(3)});
}

bool suits_rotate(const Value& x, Index turned) {
  return compute_type(x.type) == DataType::float32 && !is_minifloat(x.type) && x.count() > 0 &&
         x.size(3) % 4 == 0 && turned > 0 && turned % 8 == 0 && turned <= x.size(3);
}

Value emit_rotate(const Value& x, const Value& cosines, const Value& sines, Index turned,
                  bool is_interleaved) {
  const Value by_token = permute(x, {0, 2, 1, 3});
  const auto table = [&](const Value& angles) {
    require_same_type(x, angles);
    return broadcast_to(angles, {x.size(0), x.size(2), cosines.size(-1)});
  };
  const Rotate rotate{.turned = turned, .is_interleaved = is_interleaved};
  return permute(x.builder->emit(rotate, {by_token, table(cosines), table(sines)}, x.type,
                                 Layout::row_major(by_token.shape())),
                 {0, 2, 1, 3});
}

Value rotate_heads(const Value& x, const Value& cosines, const Value& sines, bool is_interleaved) {
  const Index half = cosines.size(-1);
  if (2 * half > x.size(3)) fail<ModelError>("{} pairs cannot turn in a head of {}", half, x.size(3));
  if (suits_rotate(x, 2 * half)) return emit_rotate(x, cosines, sines, 2 * half, is_interleaved);
  const Value cosine = unsqueeze(cosines, 1);
  const Value sine = unsqueeze(sines, 1);
  const Value real = slice(x, 3, 0, half, is_interleaved ? 2 : 1);
  const Value imaginary = slice(x, 3, is_interleaved ? 1 : half, half, is_interleaved ? 2 : 1);
  const Index pair_axis = is_interleaved ? 4 : 3;
  const Value pairs = concat({unsqueeze(real * cosine - imaginary * sine, pair_axis),
                              unsqueeze(real * sine + imaginary * cosine, pair_axis)},
                             pair_axis);
  const Value turned = reshape(pairs, {x.size(0), x.size(1), x.size(2), 2 * half});
  return concat({turned, slice(x, 3, 2 * half, x.size(3) - 2 * half)}, 3);
}

Value split_heads(const Value& x, Index heads) {
  require_rank(x, 3, 3);
  if (heads < 1 || x.size(2) % heads != 0)
    fail<ModelError>("{} heads do not divide the hidden size {}", heads, x.size(2));
  return permute(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), {0, 2, 1, 3});
}

Value join_heads(const Value& x) {
  return reshape(permute(x, {0, 2, 1, 3}), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

}  // namespace anygpu::detail
