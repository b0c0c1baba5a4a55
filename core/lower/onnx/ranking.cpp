// Ops that find, sort or pick elements by their values.
#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"
#include "lower/common/suppression.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

template <Fn extreme>
Outputs arg_extreme(const Call& in) {
  const Index axis = checked_axis(in.integer("axis", 0), in[0].rank());
  const Value position = cast(extreme_position(extreme, in[0], axis, in.flag("select_last_index")), int64);
  return in.flag("keepdims", true) ? position : squeeze(position, {axis});
}

Outputs hardmax(const Call& in) {
  // Before operator set 13, all the axes from the given one on are taken together.
  const bool flattens = in.node().opset < 13;
  const Index axis = checked_axis(in.integer("axis", flattens ? 1 : -1), in[0].rank());
  if (in[0].count() == 0) return in[0];
  const Value x = flattens ? reshape(in[0], joined(slice_of(in[0].shape(), 0, axis),
                                                   {in[0].layout.axes(axis, in[0].rank()).count()}))
                           : in[0];
  const Value is_first =
      equal(iota(in.builder(), x.size(axis), x.rank() - 1 - axis), extreme_position(Fn::max, x, axis));
  return reshape(cast(is_first, x.type), in[0].shape());
}

Outputs top_k(const Call& in) {
  constexpr Input x_input{0, "X"};
  constexpr Input k_input{1, "K"};
  const Index axis = checked_axis(in.integer("axis", -1), in[x_input].rank());
  const Value x = move_axis(in[x_input], axis, -1);
  const Index k = in.has(k_input) ? saturating_cast<Index>(in.number(k_input)) : in.required<Index>("k");
  if (k < 0 || k > x.size(-1))
    fail<ModelError>("K must be from 0 to {}, the size of the axis, but it is {}", x.size(-1), k);
  const Shape outer = slice_of(x.shape(), 0, x.rank() - 1);
  const Value keys = reshape(x, {element_count(outer), x.size(-1)});
  const bool largest = in.flag("largest", true);
  const Value order =
      k == 1 && largest ? extreme_position(Fn::max, keys, 1, false) : sorted_positions(keys, largest, k);
  const auto restored = [&](const Value& rows) {
    return move_axis(reshape(rows, joined(outer, {k})), -1, axis);
  };
  return {{restored(pick_in_rows(keys, order)), restored(cast(order, int64))}};
}

Outputs non_zero(const Call& in) {
  return cast(coordinates(true_positions(cast(in[0], boolean)), in[0].shape()), int64);
}

/// Without an axis, these ops take their input as one row.
std::pair<Value, Index> along_axis_or_flat(const Call& in) {
  const auto* axis = in.node().find<Index>("axis");
  if (!axis) return {reshape(in[0], {in[0].count()}), 0};
  return {in[0], checked_axis(*axis, in[0].rank())};
}

Outputs compress(const Call& in) {
  constexpr Input condition_input{1, "condition"};
  const auto [x, axis] = along_axis_or_flat(in);
  const Value& condition = in[condition_input];
  require_rank(condition, 1, 1);
  const Value considered = slice(condition, 0, 0, std::min(condition.size(0), x.size(axis)));
  return gather(x, true_positions(cast(considered, boolean)), axis);
}

/// Each row of a matrix of keys, in order.
struct SortedRows {
  explicit SortedRows(const Value& keys) : order(sorted_positions(keys, false, keys.size(1))) {
    const Value sorted = pick_in_rows(keys, order);
    const Index pairs = keys.size(1) - 1;
    const Value differs = logical_not(equal(slice(sorted, 1, 1, pairs), slice(sorted, 1, 0, pairs)));
    is_new = pad_axis(differs, 1, 1, 0, "constant", like(differs, 1));
  }
  SortedRows(Value order, Value is_new) : order(std::move(order)), is_new(std::move(is_new)) {}

  /// For each key, how many different ones are less.
  Value ranks() const {
    const Value ranks = running(Fn::add, cast(is_new, int32), 1) - 1;
    return scatter({.has_no_repeats = true}, broadcast_to(like(ranks, 0), ranks.shape()), order, ranks, 1);
  }

  Value order;
  Value is_new;  ///< Whether a key differs from the one before it.
};

/// One row of keys that sort as the columns do. Each round ranks pairs of rows together.
Value keys_of_columns(Value rows) {
  const Index count = rows.size(1);
  if (rows.size(0) == 0) return broadcast_to(rows.builder->scalar(0, int32), {1, count});
  while (rows.size(0) > 1) {
    const Value ranks =
        cast(SortedRows(rows).ranks(), std::in_range<std::int32_t>(count * count) ? int32 : int64);
    const Value even = pad_axis(ranks, 0, 0, ranks.size(0) % 2, "constant", like(ranks, 0));
    rows = slice(even, 0, 0, even.size(0) / 2, 2) * static_cast<double>(count) +
           slice(even, 0, 1, even.size(0) / 2, 2);
  }
  return rows;
}

Outputs unique(const Call& in) {
  const auto [x, axis] = along_axis_or_flat(in);
  const Index length = x.size(axis);
  if (length == 0) {
    const Value none = in.builder().integers({});
    return {{x, none, none, none}};
  }
  const SortedRows before(keys_of_columns(reshape(move_axis(x, axis, -1), {x.count() / length, length})));
  const auto [count, kept] =
      read_back(reduce(Fn::add, cast(before.is_new, int32), {0, 1}), {before.order, before.is_new});
  const SortedRows sorted(kept[0], kept[1]);

  const Value starts = true_positions(sorted.is_new, count);
  Value firsts = gather(reshape(sorted.order, {length}), starts, 0);
  Value counts = pad_axis(starts, 0, -1, 1, "constant", like(starts, static_cast<double>(length))) - starts;
  Value places = reshape(sorted.ranks(), {length});
  if (!in.flag("sorted", true)) {
    const SortedRows by_appearance(unsqueeze(firsts, 0));
    firsts = gather(firsts, reshape(by_appearance.order, {count}), 0);
    counts = gather(counts, reshape(by_appearance.order, {count}), 0);
    places = gather(reshape(by_appearance.ranks(), {count}), places, 0);
  }
  return {{gather(x, firsts, axis), cast(firsts, int64), cast(places, int64), cast(counts, int64)}};
}

Value corners_around_centre(const Value& boxes) {
  const Value centre = slice(boxes, -1, 0, 2);
  const Value half = slice(boxes, -1, 2, 2) / 2;
  return concat({centre - half, centre + half}, -1);
}

Outputs non_max_suppression(const Call& in) {
  constexpr Input boxes_input{0, "boxes"};
  constexpr Input max_boxes_input{2, "max_output_boxes_per_class"};
  constexpr Input iou_threshold_input{3, "iou_threshold"};
  constexpr Input score_threshold_input{4, "score_threshold"};
  const Value& scores = in[1];
  require_rank(scores, 3, 3);
  if (const Shape expected{scores.size(0), scores.size(2), 4}; in[boxes_input].shape() != expected) {
    fail<ModelError>("expected boxes of the shape {}, found {}", describe(expected),
                     describe(in[boxes_input].shape()));
  }
  const auto number_or_zero = [&](Input input) { return in.has(input) ? in.number(input) : 0; };
  const Suppression how{static_cast<float>(number_or_zero(iou_threshold_input)),
                        saturating_cast<std::int32_t>(number_or_zero(max_boxes_input)),
                        in.flag("center_point_box") ? corners_around_centre : ordered_corners};
  Candidates candidates{in[boxes_input], scores};
  if (in.has(score_threshold_input)) candidates.passes = reshape(in[score_threshold_input], {}) < scores;
  const auto [boxes, count] = suppress(candidates, how);

  const Value chosen = true_positions(boxes > -1, count);
  const Value classes = slice(coordinates(chosen, {scores.size(0), scores.size(1), boxes.size(1)}), 0, 0, 2);
  const Value numbers = unsqueeze(gather(reshape(boxes, {boxes.count()}), chosen, 0), 0);
  return permute(cast(concat({classes, numbers}, 0), int64), {1, 0});
}

constexpr OpRow ranking_rows[] = {
    {"ArgMax", 1, 1, "axis keepdims select_last_index", arg_extreme<Fn::max>},
    {"ArgMin", 1, 1, "axis keepdims select_last_index", arg_extreme<Fn::min>},
    {"Hardmax", 1, 1, "axis", hardmax},
    {"TopK", 1, 2, "axis k largest sorted", top_k},
    {"NonZero", 1, 1, "", non_zero},
    {"Compress", 2, 2, "axis", compress},
    {"Unique", 1, 1, "axis sorted", unique},
    {"NonMaxSuppression", 2, 5, "center_point_box", non_max_suppression},
};

}  // namespace

std::span<const OpRow> ranking_ops() { return ranking_rows; }

}  // namespace anygpu::detail
