#include <cmath>

#include "conform/cases.hpp"

namespace anygpu::detail::conform {
namespace {

struct AttentionSizes {
  Shape batch;
  Index queries, keys, depth, columns;
};

using MakeAttention = std::function<Instruction(Fixture&)>;

/// The keys' heads are contiguous, as a model's are. `shared` is the batch of the keys and values.
Instruction attention_over(Fixture& fixture, const AttentionSizes& sizes, const Shape& shared) {
  const auto& [batch, queries, keys, depth, columns] = sizes;
  const auto matrices = [&](Index rows, Index width) {
    const View view = fixture.input(joined(shared, {rows, width}));
    return view.with(view.layout.broadcast_to(joined(batch, {rows, width})));
  };
  const View by_key = matrices(keys, depth);
  // Scores of several units make the peak rise from tile to tile.
  return {Attention{.scale = 6 / std::sqrt(static_cast<float>(depth))},
          {fixture.input(joined(batch, {queries, depth})), by_key.with(by_key.layout.moved(-1, -2)),
           matrices(keys, columns)},
          Epilogue::of_result(DataType::float32),
          fixture.output(joined(batch, {queries, columns}))};
}

void add_attention_mask(Instruction& attention, const View& mask) {
  const Shape scores = joined(attention.output.layout.axes(0, -1).shape, {attention.inputs[1].size(-1)});
  attention.inputs.push_back(mask.with(mask.layout.broadcast_to(scores)));
}

MakeAttention unmasked_attention(const AttentionSizes& sizes) {
  return [=](Fixture& fixture) { return attention_over(fixture, sizes, sizes.batch); };
}

MakeAttention masked_attention(const AttentionSizes& sizes, const Shape& mask) {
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
    for (Number& value : values) value = static_cast<Number>(fixture.next_seed() % 513) / 256 - 1;
    return fixture.in_form(fixture.input_of(shape, DataType::float32, values), DataType::float16);
  };
  const View by_key = halves({2, 45, 32});
  return {
      Attention{},
      {halves({2, 6, 32}), by_key.with(by_key.layout.moved(-1, -2)), halves({2, 45, 32}), halves({2, 6, 45})},
      Epilogue::of_result(DataType::float32),
      fixture.output({2, 6, 32})};
}

/// Each query meets another kind of mask, over enough keys for several tiles and parts.
MakeAttention attention_with_special_masks(bool zeroes_masked_rows) {
  return [=](Fixture& fixture) {
    constexpr Index keys = 600;
    constexpr Number never = -INFINITY;
    constexpr Number lowest = std::numeric_limits<float>::lowest();
    const std::function<Number(Index)> rows[] = {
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
      for (Index key = 0; key < keys; ++key) mask.push_back(row(key));
    }
    Instruction attention = attention_over(fixture, {{}, std::ssize(rows), keys, 32, 32}, {});
    std::get<Attention>(attention.primitive).softmax.zeroes_masked_rows = zeroes_masked_rows;
    add_attention_mask(attention, fixture.input_of({std::ssize(rows), keys}, DataType::float32, mask));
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
      {"attention_special_masks", attention_with_special_masks(false)},
      {"attention_zeroed_rows", attention_with_special_masks(true)},
      {"attention_infinite_value", attention_to_infinity},
  };
}

}  // namespace anygpu::detail::conform
