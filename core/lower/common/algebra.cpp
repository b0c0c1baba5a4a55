#include "lower/common/algebra.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

Value batched_matmul(const Value& a, const Value& b) {
  const Index k = a.size(-1);
  const Index columns = b.size(-1);
  const Shape batch =
      broadcast_shapes(slice_of(a.shape(), 0, a.rank() - 2), slice_of(b.shape(), 0, b.rank() - 2));
  const Shape shape = joined(batch, {a.size(-2), columns});
  if (b.count() == k * columns && b.count() > 0) {
    // With one right-hand matrix, the batch is just more rows.
    const Value rows = reshape(a, {a.count() / k, k});
    const Layout layout = Layout::row_major({rows.size(0), columns});
    return reshape(a.builder->emit(MatMul{}, {rows, reshape(b, {k, columns})}, sum_type(a.type), layout),
                   shape);
  }
  const Value left = broadcast_to(a, joined(batch, {a.size(-2), k}));
  const Value right = broadcast_to(b, joined(batch, {k, columns}));
  return a.builder->emit(MatMul{}, {left, right}, sum_type(a.type), Layout::row_major(shape));
}

/// From reductions, for what the Normalize primitive does not take.
Value normalize_piecewise(const Normalize& how, const Value& x, Index axis) {
  if (how.is_any_softmax()) {
    const Value peak = reduce(Fn::max, x, {axis});
    const Value shifted = x - peak;
    const Value sum = reduce(Fn::add, exp(shifted), {axis});
    if (how.zeroes_masked_rows) return where(equal(peak, -INFINITY), like(x, 0), exp(shifted) / sum);
    return how.kind == Normalize::softmax ? exp(shifted) / sum : shifted - log(sum);
  }
  const Value centered = how.kind == Normalize::standardize ? x - mean(x, {axis}) : x;
  return centered / sqrt(mean(centered * centered, {axis}) + how.epsilon);
}

}  // namespace

Value matmul(const Value& a, const Value& b) { return cast(matmul_sums(a, b), a.type); }

Value matmul_sums(const Value& a, const Value& b) {
  require_same_type(a, b);
  if (a.rank() == 0 || b.rank() == 0 || a.size(-1) != b.size(b.rank() == 1 ? 0 : -2)) {
    fail<ModelError>("cannot multiply matrices of the shapes {} and {}: their inner sizes must agree",
                     describe(a.shape()), describe(b.shape()));
  }
  const Value y = batched_matmul(a.rank() == 1 ? unsqueeze(a, 0) : a, b.rank() == 1 ? unsqueeze(b, 1) : b);
  Shape shape = y.shape();
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  return reshape(y, shape);
}

Value reduce(Fn combine, const Value& x, const Shape& axes) {
  Shape kept;
  Shape reduced;
  const Shape order = x.layout.memory_order();
  for (const Index axis : order) (std::ranges::count(axes, axis) > 0 ? reduced : kept).push_back(axis);

  // One pass for each evenly strided run of the reduced axes.
  const Layout outer = x.layout.permuted(kept);
  Layout runs = x.layout.permuted(reduced).coalesced();
  // A short run that went first would leave nearly as much as it read.
  if (runs.rank() > 1 && runs.size(-1) < 16 && runs.size(-2) > 16) runs = runs.moved(-2, -1);
  Value partial =
      x.with({joined(outer.shape, runs.shape), joined(outer.strides, runs.strides), x.layout.offset});
  while (partial.rank() > outer.rank()) {
    const Layout layout = Layout::row_major(slice_of(partial.shape(), 0, partial.rank() - 1));
    partial = x.builder->emit(Reduce{combine}, {partial}, x.type, layout);
  }
  if (combine == Fn::add || combine == Fn::mul) {
    partial = wrapped(partial);
  } else if (runs.count() == 0 && !is_float(x.type) && compute_type(x.type) != x.type) {
    // An empty min or max gives the limit of the narrow type, not that of int32.
    const auto [low, high] = range_of(x.type);
    partial = clamp(partial, low, high);
  }
  const Value ordered = reshape(partial, joined(outer.shape, Shape(reduced.size(), 1)));
  return permute(ordered, inverse_order(joined(kept, reduced)));
}

Value mean(const Value& x, const Shape& axes) {
  return reduce(Fn::add, x, axes) / static_cast<double>(x.layout.permuted(axes).count());
}

Value running(Fn combine, const Value& x, Index axis) {
  const Value series = around_axis(x, axis);
  return wrapped(reshape(x.builder->emit(Scan{combine}, {series}, x.type, Layout::row_major(series.shape())),
                         x.shape()));
}

Value extreme_position(Fn extreme, const Value& x, Index axis, bool last) {
  if (x.size(axis) == 0)
    fail<ModelError>("cannot find a minimum or maximum along axis {} of {}, because that axis is empty", axis,
                     describe(x.shape()));
  const Value positions = iota(*x.builder, x.size(axis), x.rank() - 1 - axis);
  const Value found = equal(x, reduce(extreme, x, {axis})) | is_nan(x);
  return reduce(last ? Fn::max : Fn::min, where(found, positions, like(positions, last ? -1 : 0x1p31)),
                {axis});
}

Value normalize(const Normalize& how, const Value& x, Index first_axis) {
  first_axis = checked_axis(first_axis, x.rank());
  const Index length = element_count(slice_of(x.shape(), first_axis, x.rank()));
  return reshape(normalize_along(how, reshape(x, joined(slice_of(x.shape(), 0, first_axis), {length})), -1),
                 x.shape());
}

Value normalize_along(const Normalize& how, const Value& x, Index axis) {
  require_float(x);
  axis = checked_axis(axis, x.rank());
  if (x.type == DataType::float64 || x.size(axis) > 1 << 18) return normalize_piecewise(how, x, axis);
  const Value rows = move_axis(x, axis, -1);
  const Layout layout = Layout::dense(rows.shape(), rows.layout.memory_order());
  return move_axis(x.builder->emit(how, {rows}, x.type, layout), -1, axis);
}

}  // namespace anygpu::detail
