// Ops that find, sort or pick elements by their values.
#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/onnx/running_sum.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

template <Fn extreme>
Outputs arg_extreme(const Call& in) {
  const Index axis = checked_axis(in.integer("axis", 0), in[0].rank());
  const Value position = cast(extreme_position(extreme, in[0], axis, in.flag("select_last_index")), int64);
  return in.flag("keepdims", true) ? position : squeeze(position, {axis});
}

/// The positions that sort each row of a matrix. Equal keys keep their order.
Value sorted_positions(const Value& keys, bool descending) {
  Value order = broadcast_to(iota(*keys.builder, keys.size(1)), keys.shape());
  for (Index run = 1; run < keys.size(1); run *= 2) {
    order = keys.builder->emit(Merge{run, descending}, {keys, order}, int32, Layout::row_major(keys.shape()));
  }
  return order;
}

/// Picks from each row of `table`, which is [rows, length, inner...], by that row of `positions`.
Value pick_in_rows(const Value& table, const Value& positions) {
  const Value starts =
      iota(*table.builder, table.size(0), positions.rank() - 1) * static_cast<double>(table.size(1));
  const Shape flat = joined({table.size(0) * table.size(1)}, slice_of(table.shape(), 2, table.rank()));
  return gather(reshape(table, flat), positions + starts, 0);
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
  const Value order = k == 1 && largest ? extreme_position(Fn::max, keys, 1, false)
                                        : slice(sorted_positions(keys, largest), 1, 0, k);
  const auto restored = [&](const Value& rows) {
    return move_axis(reshape(rows, joined(outer, {k})), -1, axis);
  };
  return {{restored(pick_in_rows(keys, order)), restored(cast(order, int64))}};
}

/// The row-major positions of the true elements. Each is found by bisecting the running count.
Value true_positions(const Call& in, const Value& mask) {
  const Index size = mask.count();
  if (size == 0) return iota(in.builder(), 0);
  const Value counts = running_sum(cast(reshape(mask, {size}), int32), 0);
  const Value rank = iota(in.builder(), in.read_back(slice(counts, 0, size - 1, 1)));
  Value position = broadcast_to(like(rank, 0), rank.shape());
  for (auto bit = std::bit_floor(static_cast<std::uint64_t>(size)); bit != 0; bit /= 2) {
    const auto step = static_cast<double>(bit);
    const Value reached = gather(counts, at_most(position + (step - 1), static_cast<double>(size - 1)), 0);
    position = where(rank < reached, position, position + step);
  }
  return position;
}

/// [count, axes]: the coordinates of row-major positions.
Value coordinates(const Value& positions, const Shape& shape) {
  const auto numbers = [&](const Shape& values) { return cast(positions.builder->integers(values), int32); };
  const Value quotients = unsqueeze(positions, 1) / numbers(Layout::row_major(shape).strides);
  return quotients - quotients / numbers(shape) * numbers(shape);
}

Outputs non_zero(const Call& in) {
  const Value& x = in[0];
  return cast(permute(coordinates(true_positions(in, cast(x, boolean)), x.shape()), {1, 0}), int64);
}

/// Whether each pair of boxes overlaps by more than the threshold, as [rows, a's boxes, b's boxes].
/// A box is (low y, low x, high y, high x).
Value overlaps(const Value& a, const Value& b, const Value& threshold) {
  const auto side = [](const Value& boxes, Index which) { return slice(boxes, 2, which, 1); };
  const auto other = [&](Index which) { return move_axis(side(b, which), 1, 2); };
  const auto area = [&](const Value& boxes) {
    return (side(boxes, 2) - side(boxes, 0)) * (side(boxes, 3) - side(boxes, 1));
  };
  const auto shared = [&](Index axis) {
    return at_least(apply(Fn::at_most, {side(a, axis + 2), other(axis + 2)}) -
                        apply(Fn::at_least, {side(a, axis), other(axis)}),
                    0);
  };
  const Value common = shared(0) * shared(1);
  return threshold < common / (area(a) + move_axis(area(b), 1, 2) - common);
}

/// Which of the sorted candidates survive, as [rows, candidates].
/// It settles 32 candidates at a time, as the bits of one word.
Value survivors(const Value& boxes, const Value& eligible, const Value& threshold) {
  constexpr Index word = 32;
  Builder& builder = *boxes.builder;
  std::vector<Value> settled;
  Value alive = eligible;
  for (Index start = 0; start < boxes.size(1); start += word) {
    const Index count = std::min(word, boxes.size(1) - start);
    const Index later = boxes.size(1) - start - count;
    std::vector<std::uint32_t> powers;
    for (Index i = 1; i <= count; ++i) powers.push_back(1U << (word - i));
    const Value bits = builder.constant(make_constant({count}, powers));
    const Value block = slice(boxes, 1, start, count);

    // A box's word holds its own bit and, above it, those of the better boxes that it overlaps.
    const Value rivals =
        where(overlaps(block, block, threshold) & (unsqueeze(bits, 1) < bits), bits, like(bits, 0));
    const Value words =
        where(slice(alive, 1, 0, count), squeeze(reduce(Fn::add, rivals, {2}), {2}) + bits, like(bits, 0));
    const Value series = permute(words, {1, 0});
    const Value admitted =
        permute(builder.emit(Scan{Fn::admit}, {series}, uint32, Layout::row_major(series.shape())), {1, 0});
    const Value& kept = settled.emplace_back((admitted & bits) > 0);

    const Value hit = overlaps(block, slice(boxes, 1, start + count, later), threshold) & unsqueeze(kept, 2);
    alive = slice(alive, 1, count, later) & logical_not(squeeze(reduce(Fn::max, hit, {1}), {1}));
  }
  return concat(settled, 1);
}

Value corner_boxes(const Value& boxes, bool centered) {
  const Value first = slice(boxes, 2, 0, 2);
  const Value second = slice(boxes, 2, 2, 2);
  if (centered) return concat({first - second / 2, first + second / 2}, 2);
  return concat({apply(Fn::min, {first, second}), apply(Fn::max, {first, second})}, 2);
}

Outputs non_max_suppression(const Call& in) {
  constexpr Input boxes_input{0, "boxes"};
  constexpr Input max_boxes_input{2, "max_output_boxes_per_class"};
  constexpr Input iou_threshold_input{3, "iou_threshold"};
  constexpr Input score_threshold_input{4, "score_threshold"};
  const Value& scores = in[1];
  require_rank(scores, 3, 3);
  const auto [batch, classes, count] = std::tuple(scores.size(0), scores.size(1), scores.size(2));
  if (in[boxes_input].shape() != Shape{batch, count, 4}) {
    fail<ModelError>("expected boxes of the shape {}, found {}", describe({batch, count, 4}),
                     describe(in[boxes_input].shape()));
  }
  const Value none = broadcast_to(in.builder().scalar(0, int64), {0, 3});
  if (!in.has(max_boxes_input) || scores.count() == 0) return none;

  // Only as many candidates go on as the fullest class has above the threshold.
  const Value keys = reshape(scores, {batch * classes, count});
  const Value passes =
      in.has(score_threshold_input) ? reshape(in[score_threshold_input], {}) < keys : equal(keys, keys);
  const Value totals = reduce(Fn::add, cast(passes, int32), {1});
  const Index candidates = in.read_back(reduce(Fn::max, totals, {0}));
  if (candidates == 0) return none;
  const Value order =
      slice(sorted_positions(where(passes, keys, like(keys, -INFINITY)), true), 1, 0, candidates);
  const Value boxes = pick_in_rows(corner_boxes(in[boxes_input], in.flag("center_point_box")),
                                   reshape(order, {batch, classes, candidates}));

  const Value kept =
      survivors(reshape(boxes, {batch * classes, candidates, 4}), iota(in.builder(), candidates) < totals,
                in.has(iou_threshold_input) ? reshape(in[iou_threshold_input], {}) : like(keys, 0));
  const Value most = cast(clamp(reshape(in[max_boxes_input], {}), 0, 0x1p30), int32);
  const Value chosen = true_positions(in, kept & logical_not(most < running_sum(cast(kept, int32), 1)));
  const Value box = unsqueeze(gather(reshape(order, {order.count()}), chosen, 0), 1);
  return cast(concat({slice(coordinates(chosen, {batch, classes, candidates}), 1, 0, 2), box}, 1), int64);
}

constexpr OpRow ranking_rows[] = {
    {"ArgMax", 1, 1, "axis keepdims select_last_index", arg_extreme<Fn::max>},
    {"ArgMin", 1, 1, "axis keepdims select_last_index", arg_extreme<Fn::min>},
    {"TopK", 1, 2, "axis k largest sorted", top_k},
    {"NonZero", 1, 1, "", non_zero},
    {"NonMaxSuppression", 2, 5, "center_point_box", non_max_suppression},
};

}  // namespace

std::span<const OpRow> ranking_ops() { return ranking_rows; }

}  // namespace anygpu::detail
