#pragma once

#include <functional>

#include "lower/common/builder.hpp"

// Functions of Values that compute indices, or follow them.
namespace anygpu::detail {

/// Indices as int32 in [0, size). Negative ones count from the end, and any others fail the run.
Value checked_indices(const Value& indices, Index size);

/// Picks from each row of `table`, which is [rows, length, inner...], by that row of `positions`.
Value pick_in_rows(const Value& table, const Value& positions);

/// Applies updates along an axis of the data. They have its shape but for that axis, and the int32 indices
/// broadcast to them. The indices are in range, or negative for no update.
Value scatter(const Scatter& how, const Value& data, const Value& indices, const Value& updates, Index axis);

/// The first `count` positions in the order of each row of a matrix. Equal keys keep their order.
Value sorted_positions(const Value& keys, bool descending, Index count);

/// For each key, how many of `count` ascending bounds do not exceed it. `bounds_at` takes int32 positions.
Value bisect(const Value& keys, Index count, const std::function<Value(const Value&)>& bounds_at);

/// The row-major positions of the true elements, of which there must be `count`.
Value true_positions(const Value& mask, Index count);
/// The same, after a pause to count them.
Value true_positions(const Value& mask);

/// [axes, count]: the coordinates of row-major positions.
Value coordinates(const Value& positions, const Shape& shape);

}  // namespace anygpu::detail
