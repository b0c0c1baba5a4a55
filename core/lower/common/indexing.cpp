#include "lower/common/indexing.hpp"

#include <bit>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"

namespace anygpu::detail {
namespace {

/// Along the last of three axes. NaN counts as the largest.
Value best_keys(const Value& blocks, bool descending) {
  const auto along = [](Fn fn, const Value& x) { return squeeze(reduce(fn, x, {2}), {2}); };
  if (descending || !is_float(blocks.type)) return along(descending ? Fn::max : Fn::min, blocks);
  const Value least = along(Fn::min, where(is_nan(blocks), like(blocks, INFINITY), blocks));
  return where(along(Fn::min, is_nan(blocks)), like(least, NAN), least);
}

}  // namespace

// Only a Gather reports an index that is out of range.
Value checked_indices(const Value& indices, Index size) {
  constexpr Index small = 4096;
  Builder& builder = *indices.builder;
  if (size <= std::max(indices.count(), small)) return gather(iota(builder, size), indices, 0);
  const Value zeros = gather(broadcast_to(builder.scalar(0, DataType::int32), {size}), indices, 0);
  const Value index = zeros + cast(indices, DataType::int32);
  const auto end = static_cast<double>(size);
  return clamp(where(index < 0, index + end, index), 0, end - 1);
}

Value pick_in_rows(const Value& table, const Value& positions) {
  const Shape flat = joined({table.size(0) * table.size(1)}, slice_of(table.shape(), 2, table.rank()));
  if (table.size(0) == 1) return gather(reshape(table, flat), positions, 0);
  require_32_bit_count(flat[0]);
  const Value starts =
      iota(*table.builder, table.size(0), positions.rank() - 1) * static_cast<double>(table.size(1));
  return gather(reshape(table, flat), positions + starts, 0);
}

Value scatter(const Scatter& how, const Value& data, const Value& indices, const Value& updates, Index axis) {
  require_same_type(data, updates);
  const Value rows = around_axis(data, axis);
  const Value result = data.builder->emit(
      how, {rows, around_axis(broadcast_to(indices, updates.shape()), axis), around_axis(updates, axis)},
      compute_type(data.type), Layout::row_major(rows.shape()));
  return reshape(how.combine ? cast(result, data.type) : retyped(result, data.type), data.shape());
}

// The first `count` of a long row lie in the `count` blocks that have the best keys, so only those are
// sorted.
Value sorted_positions(const Value& keys, bool descending, Index count) {
  constexpr Index block = 16;
  constexpr Index longest_sorted_whole = 16384;
  Builder& builder = *keys.builder;
  const auto [rows, length] = std::pair(keys.size(0), keys.size(1));
  const auto sorted = [&](const Value& x, bool from_the_top) {
    return builder.emit(Sort{from_the_top}, {x}, DataType::int32, Layout::row_major({rows, count}));
  };
  if (length <= std::max(longest_sorted_whole, 2 * block * count) || count == 0 ||
      !std::in_range<std::int32_t>(keys.count()))
    return sorted(keys, descending);
  const Index rest = length % block;
  const Value whole = slice(keys, 1, 0, length - rest);
  const Value best =
      sorted_positions(best_keys(whole.with(whole.layout.split(1, block)), descending), descending, count);
  const Value starts = unsqueeze(pick_in_rows(best, sorted(best, false)), 2) * block;
  const Value positions =
      concat({reshape(starts + iota(builder, block), {rows, count * block}),
              broadcast_to(iota(builder, rest) + static_cast<double>(length - rest), {rows, rest})},
             1);
  return pick_in_rows(positions, sorted(pick_in_rows(keys, positions), descending));
}

Value bisect(const Value& keys, Index count, const std::function<Value(const Value&)>& bounds_at) {
  Value passed = broadcast_to(keys.builder->scalar(0, DataType::int32), keys.shape());
  for (auto step = std::bit_floor(static_cast<std::uint64_t>(count)); step > 0; step /= 2) {
    const Value further = at_most(passed + static_cast<double>(step), static_cast<double>(count));
    passed = where(keys < bounds_at(further - 1), passed, further);
  }
  return passed;
}

Value true_positions(const Value& mask, Index count) {
  const Value flags = retyped(reshape(mask, {mask.count()}), DataType::int32);
  return mask.builder->emit(Find{}, {flags}, DataType::int32, Layout::row_major({count}));
}

Value true_positions(const Value& mask) {
  const Value flat = reshape(mask, {mask.count()});
  require_32_bit_count(flat.count());
  return true_positions(flat, read_back(reduce(Fn::add, retyped(flat, DataType::int32), {0})).number);
}

Value coordinates(const Value& positions, const Shape& shape) {
  if (shape.empty()) return broadcast_to(like(positions, 0), {0, positions.count()});
  std::vector<Value> rows(shape.size());
  Value rest = unsqueeze(positions, 0);
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    const auto size = static_cast<double>(shape[axis]);
    const Value quotient = rest / size;
    rows[axis] = std::exchange(rest, quotient) - quotient * size;
  }
  rows[0] = rest;
  return concat(rows, 0);
}

}  // namespace anygpu::detail
