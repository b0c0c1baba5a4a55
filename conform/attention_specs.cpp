#include <cmath>

#include "conform/cases.hpp"

namespace anygpu::detail::conform {
namespace {

struct AttentionSizes {
  Shape batch;
  Index queries, keys, depth, columns;
};

Expression scaled_by(float scale) {
  Epilogue scoring = Epilogue::of_result(DataType::float32);
  scoring.apply(Fn::mul, {0, scoring.add_literal(scale)});
  return scoring.expression;
}

Attention& how_of(Instruction& attention) { return std::get<Attention>(attention.primitive); }

/// The keys' heads are contiguous, as a model's are. `shared` is the batch of the keys and values.
Instruction attention_over(Fixture& fixture, const AttentionSizes& sizes, const Shape& shared) {
  const auto& [batch, queries, keys, depth, columns] = sizes;
  const auto matrices = [&](Index rows, Index width) {
    const View view = fixture.input(joined(shared, {rows, width}));
    return view.with(view.layout.broadcast_to(joined(batch, {rows, width})));
  };
  const View by_key = matrices(keys, depth);
  // Scores of several units make the peak rise from tile to tile.
  return {Attention{scaled_by(6 / std::sqrt(static_cast<float>(depth)))},
          {fixture.input(joined(batch, {queries, depth})), by_key.transposed(), matrices(keys, columns)},
          Epilogue::of_result(DataType::float32),
          fixture.output(joined(batch, {queries, columns}))};
}

View like_scores(const Instruction& attention, const View& view) {
  return view.with(view.layout.broadcast_to(
      joined(attention.output.layout.axes(0, -1).shape, {attention.inputs[1].size(-1)})));
}

void add_attention_mask(Instruction& attention, const View& mask) {
  Epilogue scoring = scoring_of(attention);
  const int score = scoring.last();
  scoring.apply(Fn::add,
                {score, scoring.add_operand(attention.inputs.emplace_back(like_scores(attention, mask)))});
  how_of(attention).scoring = scoring.expression;
}

/// Of a batch [sequences, heads]. The keys and values past each length are NaN, as those of a cache may be.
void add_lengths(Fixture& fixture, Instruction& attention, const Array& lengths) {
  constexpr Index offset = 3;
  Array stored;
  for (const Number length : lengths) stored.emplace_back(length.real() - offset);
  how_of(attention).length_offset = offset;
  attention.inputs.push_back(
      like_scores(attention, fixture.input_of({std::ssize(lengths), 1, 1, 1}, DataType::int32, stored)));
  const View& keys = attention.inputs[1];
  for (const View& rows : {keys.transposed(), attention.inputs[2]}) {
    for_each_element(rows.shape(), [&](const Shape& at) {
      if (at[2] >= lengths[at[0]]) fixture.arrays[rows.storage][offset_at(rows.layout, at)] = NAN;
    });
  }
}

/// Three heads share the cache of each of two sequences, which has room for so many keys.
Make cached_attention(Index queries, Index room, Index depth, const Array& lengths, Index window = 0) {
  return [=](Fixture& fixture) {
    Instruction attention = attention_over(fixture, {{2, 3}, queries, room, depth, depth}, {2, 1});
    add_lengths(fixture, attention, lengths);
    how_of(attention).fresh_keys = queries;
    how_of(attention).window = window;
    return attention;
  };
}

/// As PyTorch's exporters write it: a cap, a mask of bytes, and zeros for the first query, which it hides all
/// from.
Instruction capped_attention(Fixture& fixture) {
  constexpr Index keys = 45;
  Instruction attention = attention_over(fixture, {{2}, 6, keys, 32, 32}, {2});
  const View mask = fixture.in_form(fixture.input({6, keys}, DataType::int32, 0, 2), DataType::uint8);
  for (Index key = 0; key < keys; ++key) fixture.arrays[mask.storage][offset_at(mask.layout, {0, key})] = 0;
  Epilogue scoring = scoring_of(attention);
  const int capped = scoring.apply(Fn::tanh, {scoring.last()});
  const int is_seen = scoring.add_operand(attention.inputs.emplace_back(like_scores(attention, mask)));
  scoring.apply(Fn::select, {is_seen, capped, scoring.add_literal(-INFINITY)});
  attention.primitive = Attention{scoring.expression, Attention::zero};
  return attention;
}

Make unmasked_attention(const AttentionSizes& sizes) {
  return [=](Fixture& fixture) { return attention_over(fixture, sizes, sizes.batch); };
}

Make masked_attention(const AttentionSizes& sizes, const Shape& mask) {
  return [=](Fixture& fixture) {
    Instruction attention = attention_over(fixture, sizes, sizes.batch);
    add_attention_mask(attention, fixture.input(mask, DataType::float32, -4, 4));
    return attention;
  };
}

/// Three heads share each key and value, and the result is added to a residual.
Instruction grouped_attention(Fixture& fixture) {
  Instruction attention = attention_over(fixture, {{2, 3}, 9, 37, 32, 32}, {2, 1});
  Epilogue& epilogue = attention.epilogue;
  epilogue.add(
      {Fn::add, DataType::float32, {0, epilogue.add_operand(fixture.input(attention.output.shape()))}});
  return attention;
}

Instruction attention_of_halves(Fixture& fixture) {
  const auto halves = [&](const Shape& shape) {
    Array values(element_count(shape));
    for (Number& value : values) value = static_cast<double>(fixture.next_seed() % 513) / 256 - 1;
    return fixture.in_form(fixture.input_of(shape, DataType::float32, values), DataType::float16);
  };
  const View by_key = halves({2, 45, 32});
  Instruction attention{Attention{},
                        {halves({2, 6, 32}), by_key.transposed(), halves({2, 45, 32})},
                        Epilogue::of_result(DataType::float32),
                        fixture.output({2, 6, 32})};
  add_attention_mask(attention, halves({2, 6, 45}));
  return attention;
}

/// Each query meets another kind of mask, over enough keys for several tiles and parts.
Make attention_with_special_masks(Attention::Undefined undefined, Index queries) {
  return [=](Fixture& fixture) {
    constexpr Index keys = 600;
    constexpr double never = -INFINITY;
    constexpr double lowest = std::numeric_limits<float>::lowest();
    const std::function<double(Index)> rows[] = {
        [](Index) { return never; },
        [](Index key) { return key == 0 ? 0 : never; },
        [](Index key) { return key == keys - 1 ? 0 : never; },
        [](Index key) { return key == 300 ? NAN : 0; },
        [](Index key) { return key == 300 ? NAN : never; },
        [](Index key) { return key == 7 ? INFINITY : 0; },
        [](Index) { return lowest; },
        [](Index key) { return key < 550 ? lowest : 0; },
        [](Index key) { return key % 2 == 0 ? lowest : never; },
    };
    Array mask;
    for (const auto& row : rows) {
      for (Index key = 0; key < keys; ++key) mask.emplace_back(row(key));
    }
    Instruction attention =
        attention_over(fixture, {{std::ssize(rows) / queries}, queries, keys, 32, 32}, {1});
    how_of(attention).undefined = undefined;
    add_attention_mask(
        attention, fixture.input_of({std::ssize(rows) / queries, queries, keys}, DataType::float32, mask));
    return attention;
  };
}

/// The keys past the end of the last vector must not turn an infinite value to NaN.
Instruction attention_to_infinity(Fixture& fixture) {
  Instruction attention = attention_over(fixture, {{}, 3, 5, 32, 32}, {});
  const View& values = attention.inputs[2];
  fixture.arrays[values.storage][offset_at(values.layout, {4, 1})] = INFINITY;
  return attention;
}

}  // namespace

std::vector<Spec> attention_specs() {
  return {
      {"attention", unmasked_attention({{3}, 70, 32, 32, 32})},
      {"attention_one_key", unmasked_attention({{}, 2, 1, 32, 32})},
      {"attention_no_queries", unmasked_attention({{2}, 0, 5, 32, 32})},
      {"attention_odd", masked_attention({{2, 2}, 7, 43, 19, 10}, {2, 1, 7, 43})},
      {"attention_padding_mask", masked_attention({{2, 2}, 18, 128, 32, 32}, {2, 1, 1, 128})},
      {"attention_long", unmasked_attention({{}, 5, 1500, 64, 64})},
      {"attention_one_query", masked_attention({{3}, 1, 700, 128, 128}, {700})},
      {"attention_wide_head", unmasked_attention({{}, 5, 150, 24, 200})},
      {"attention_grouped", grouped_attention},
      {"attention_halves", attention_of_halves},
      {"attention_special_masks", attention_with_special_masks(Attention::nan, 9)},
      {"attention_zeroed_rows", attention_with_special_masks(Attention::zero_if_all_masked, 9)},
      {"attention_special_shares", attention_with_special_masks(Attention::zero, 3)},
      {"attention_capped", capped_attention},
      {"attention_causal", cached_attention(37, 90, 32, {37, 83})},
      {"attention_sliding", cached_attention(37, 90, 32, {41, 90}, 10)},
      {"attention_next_token", cached_attention(1, 640, 32, {2, 601})},
      {"attention_sliding_token", cached_attention(1, 640, 32, {9, 599}, 70)},
      {"attention_long_head", cached_attention(3, 21, 260, {5, 19}, 7)},
      {"attention_infinite_value", attention_to_infinity},
  };
}

}  // namespace anygpu::detail::conform
