#include "lower/common/pauses.hpp"

#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

std::vector<Value> unrolled_trips(Index trips, std::vector<Value> state, const Trip& trip) {
  Builder& builder = *state[0].builder;
  const std::size_t carried = state.size();
  std::vector<std::vector<Value>> others;
  for (Index number = 0; number < trips; ++number) {
    state = trip(builder.scalar(static_cast<double>(number), DataType::int32), std::move(state));
    others.resize(state.size() - carried);
    for (std::size_t i = 0; i < others.size(); ++i) others[i].push_back(unsqueeze(state[carried + i], 0));
    state.resize(carried);
  }
  for (const std::vector<Value>& parts : others) state.push_back(concat(parts, 0));
  return state;
}

}  // namespace

Resumption read_back(const Value& number, std::vector<Value> kept) {
  Builder& builder = *number.builder;
  if (builder.is_constant(number)) return {builder.elements<Index>(number)[0], std::move(kept)};
  if (std::optional<Resumption> resumed = builder.next_resumption()) return std::move(*resumed);
  throw Pause{std::move(kept), number};
}

std::vector<Value> repeat(Index trips, Index most_unrolled, std::vector<Value> state, const Trip& trip) {
  if (trips <= most_unrolled) return unrolled_trips(trips, std::move(state), trip);
  Builder& builder = *state[0].builder;
  state.insert(state.begin(), builder.scalar(0, DataType::int32));
  const std::optional<Resumption> before = builder.next_resumption();
  if (!before) throw Pause{std::move(state)};
  if (const std::optional<Resumption> after = builder.next_resumption())
    return {after->values.begin() + 1, after->values.end()};
  const Value& number = before->values[0];
  std::vector<Value> next = trip(number, {before->values.begin() + 1, before->values.end()});
  next.insert(next.begin(), number + 1);
  throw Pause{.values = std::move(next), .trips = trips};
}

Steps over_time(const Value& sequence, bool backwards, std::vector<Value> state, const Unroll& unroll) {
  // A piece is one submission, and has enough rows for the product of its inputs to be a GEMM.
  constexpr Index piece = 64;
  constexpr Index most_unrolled_pieces = 2;
  Builder& builder = *sequence.builder;
  const Index steps = sequence.size(0);
  const auto oriented = [&](const Value& x) { return backwards ? slice(x, 0, steps - 1, steps, -1) : x; };
  const Value x = oriented(sequence);
  const auto times = [&](const Value& positions) {
    return backwards ? static_cast<double>(steps - 1) - positions : positions;
  };
  const Index pieces = steps > most_unrolled_pieces * piece ? steps / piece : 0;
  std::vector<Value> outputs;
  if (pieces > 0) {
    state = repeat(pieces, 0, std::move(state), [&](const Value& number, std::vector<Value> before) {
      const Value positions = number * piece + iota(builder, piece);
      const Value part = squeeze(gather(x.with(x.layout.split(0, piece)), reshape(number, {1}), 0), {0});
      Steps done = unroll(part, times(positions), std::move(before));
      done.state.push_back(done.outputs);
      return done.state;
    });
    const Value stacked = state.back();
    state.pop_back();
    outputs.push_back(
        reshape(stacked, joined({pieces * piece}, slice_of(stacked.shape(), 2, stacked.rank()))));
  }
  const Index first = pieces * piece;
  if (pieces > 0 && first == steps) return {std::move(state), oriented(outputs[0])};
  Steps rest = unroll(slice(x, 0, first, steps - first),
                      times(iota(builder, steps - first) + static_cast<double>(first)), std::move(state));
  outputs.push_back(rest.outputs);
  return {std::move(rest.state), oriented(concat(outputs, 0))};
}

}  // namespace anygpu::detail
