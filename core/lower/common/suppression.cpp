#include "lower/common/suppression.hpp"

#include <algorithm>

#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"

namespace anygpu::detail {

// The best few candidates are nearly always enough, so only they are sorted. More follow if a class runs out.
Survivors suppress(const Candidates& candidates, const Suppression& how) {
  constexpr Index fewest = 256;
  const Value& scores = candidates.scores;
  Builder& builder = *scores.builder;
  const auto [batch, classes, length] = std::tuple(scores.size(0), scores.size(1), scores.size(2));
  const Index rows = batch * classes;
  if (how.most <= 0 || scores.count() == 0)
    return {broadcast_to(builder.scalar(0, DataType::int32), {rows, 0}), 0};

  const Value passes = candidates.passes.value_or(equal(scores, scores));
  const Value keys = reshape(where(passes, scores, like(scores, -INFINITY)), {rows, length});
  const Value totals = reshape(reduce(Fn::add, cast(passes, DataType::int32), {2}), {rows});
  const Index likely = std::max(2 * std::min(how.most, length), fewest);
  for (Index count = candidates.passes ? fewest : likely;;) {
    count = std::min(count, length);
    const Value order = sorted_positions(keys, true, count);
    const Value boxes = how.corners(pick_in_rows(candidates.boxes, reshape(order, {batch, classes * count})));
    const Index most = std::min(how.most, count);
    const Value lists = builder.emit(Suppress{how.overlap},
                                     {cast(reshape(boxes, {rows, count, 4}), DataType::float32),
                                      at_most(totals, static_cast<double>(count))},
                                     DataType::int32, Layout::row_major({rows, 1 + most}));
    const Value found = squeeze(slice(lists, 1, 0, 1), {1});
    const Value places = slice(lists, 1, 1, most);
    const Value survivors = where(places < 0, places, pick_in_rows(order, at_least(places, 0)));

    // The answer is the number of survivors, or else the negative of the most candidates that are needed.
    Value answer = reduce(Fn::add, found, {0});
    if (count < length) {
      const Value ran_out = (found < static_cast<double>(how.most)) & (totals > static_cast<double>(count));
      const Value needed = reduce(Fn::max, where(ran_out, totals, like(totals, 0)), {0});
      answer = where(needed > 0, -needed, answer);
    }
    const auto [number, kept] = read_back(answer, {survivors});
    if (number >= 0) return {kept[0], number};
    count = std::min(next_power_of_two(-number), std::max(8 * count, likely));
  }
}

Value ordered_corners(const Value& boxes) {
  const Value first = slice(boxes, -1, 0, 2);
  const Value second = slice(boxes, -1, 2, 2);
  return concat({apply(Fn::min, {first, second}), apply(Fn::max, {first, second})}, -1);
}

}  // namespace anygpu::detail
