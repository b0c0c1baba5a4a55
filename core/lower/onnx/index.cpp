// Ops that read or write at indices which are themselves a tensor.
#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// Indices as int32 in [0, size). Looking them up wraps the negative ones and fails the run for the rest.
Value checked(const Value& indices, Index size) { return gather(iota(*indices.builder, size), indices, 0); }

void require_32_bit_positions(const Value& data) {
  if (std::in_range<std::int32_t>(data.count())) return;
  fail<UnsupportedError>("indexing into {} is not supported: the data must have fewer than 2^31 elements",
                         describe(data.shape()));
}

Index element_axis(const Call& in) {
  const Value& data = in[0];
  const Value& indices = in[1];
  const Index axis = checked_axis(in.integer("axis", 0), data.rank());
  require_rank(indices, data.rank(), data.rank());
  for (Index other = 0; other < data.rank(); ++other) {
    if (other == axis || indices.size(other) <= data.size(other)) continue;
    fail<ModelError>("the indices {} are larger than the data {} on axis {}, which is not the indexed one",
                     describe(indices.shape()), describe(data.shape()), other);
  }
  return axis;
}

Outputs gather_elements(const Call& in) {
  const Value& data = in[0];
  const Value& indices = in[1];
  const Index axis = element_axis(in);
  require_32_bit_positions(data);
  const Layout flat = Layout::row_major(data.shape());
  Value position = checked(indices, data.size(axis)) * static_cast<double>(flat.stride(axis));
  for (Index other = 0; other < data.rank(); ++other) {
    if (other == axis || indices.size(other) == 1) continue;
    position = position + iota(in.builder(), indices.size(other), data.rank() - 1 - other) *
                              static_cast<double>(flat.stride(other));
  }
  return gather(reshape(data, {data.count()}), position, 0);
}

/// The row-major position that each tuple along the last axis names, among the data's axes from `first` on.
Value tuple_positions(const Value& data, const Value& indices, Index first) {
  require_rank(indices, first + 1, max_rank);
  require_32_bit_positions(data);
  if (first + indices.size(-1) > data.rank()) {
    fail<ModelError>("the indices {} hold tuples of {}, but the data has only {} axes to index",
                     describe(indices.shape()), indices.size(-1), data.rank() - first);
  }
  const Shape tuples = slice_of(indices.shape(), 0, indices.rank() - 1);
  Value position = broadcast_to(data.builder->scalar(0, DataType::int32), tuples);
  for (Index i = 0; i < indices.size(-1); ++i) {
    const Index size = data.size(first + i);
    const Value index = checked(reshape(slice(indices, -1, i, 1), tuples), size);
    position = i == 0 ? index : position * static_cast<double>(size) + index;
  }
  return position;
}

Outputs gather_nd(const Call& in) {
  const Value& data = in[0];
  const Value& indices = in[1];
  const Index batch_axes = in.integer("batch_dims", 0);
  if (batch_axes < 0 || batch_axes >= data.rank()) {
    fail<ModelError>("'batch_dims' must be from 0 to {}, but it is {}", data.rank() - 1, batch_axes);
  }
  Value position = tuple_positions(data, indices, batch_axes);
  const Index end = batch_axes + indices.size(-1);
  if (batch_axes > 0) {
    const Shape batch = slice_of(data.shape(), 0, batch_axes);
    const Value items = reshape(iota(in.builder(), element_count(batch)),
                                joined(batch, Shape(position.rank() - batch_axes, 1)));
    position = position + broadcast_to(items, position.shape()) *
                              static_cast<double>(data.layout.axes(batch_axes, end).count());
  }
  return gather(
      reshape(data, joined({data.layout.axes(0, end).count()}, slice_of(data.shape(), end, data.rank()))),
      position, 0);
}

/// All three are [outer, along, inner].
Value scatter(const Call& in, const Value& data, const Value& indices, const Value& updates) {
  require_same_type(data, updates);
  const std::string_view how = in.choice("reduction", {"none", "add", "mul", "min", "max"});
  const Fn combine = how == "mul" ? Fn::mul : how == "min" ? Fn::min : how == "max" ? Fn::max : Fn::add;
  const Scatter primitive{how == "none" ? std::nullopt : std::optional(combine)};
  const Value result = in.builder().emit(primitive, {data, indices, updates}, compute_type(data.type),
                                         Layout::row_major(data.shape()));
  return cast(result, data.type);
}

Value scatter_within(const Call& in, const Value& data, Index axis) {
  const Value& indices = in[1];
  const Value& updates = in[2];
  for (Index other = 0; other < data.rank(); ++other) {
    const Index covered = indices.size(other);
    if (other == axis || covered == data.size(other)) continue;
    return concat({scatter_within(in, slice(data, other, 0, covered), axis),
                   slice(data, other, covered, data.size(other) - covered)},
                  other);
  }
  const Value positions = around_axis(checked(indices, data.size(axis)), axis);
  return reshape(scatter(in, around_axis(data, axis), positions, around_axis(updates, axis)), data.shape());
}

void require_updates(const Value& updates, const Shape& shape) {
  if (updates.shape() == shape) return;
  fail<ModelError>("expected updates of the shape {}, found {}", describe(shape), describe(updates.shape()));
}

Outputs scatter_elements(const Call& in) {
  const Value& data = in[0];
  const Value& indices = in[1];
  const Value& updates = in[2];
  require_updates(updates, indices.shape());
  return scatter_within(in, data, element_axis(in));
}

Outputs scatter_nd(const Call& in) {
  const Value& data = in[0];
  const Value& indices = in[1];
  const Value& updates = in[2];
  const Value positions = tuple_positions(data, indices, 0);
  const Index end = indices.size(-1);
  const Shape inner = slice_of(data.shape(), end, data.rank());
  require_updates(updates, joined(positions.shape(), inner));
  const Shape picked{1, positions.count(), element_count(inner)};
  const Value rows = reshape(data, {1, data.layout.axes(0, end).count(), picked[2]});
  return reshape(
      scatter(in, rows, broadcast_to(reshape(positions, {picked[1], 1}), picked), reshape(updates, picked)),
      data.shape());
}

Outputs one_hot(const Call& in) {
  constexpr Input depth_input{1, "depth"};
  constexpr Input values_input{2, "values"};
  const Value& indices = in[0];
  const auto depth = saturating_cast<Index>(in.number(depth_input));
  const Index axis = checked_axis(in.integer("axis", -1), indices.rank() + 1);
  const Value values = reshape(in[values_input], {2});
  const Value index = unsqueeze(cast(indices, DataType::int64), axis);
  const Value classes = cast(iota(in.builder(), depth, indices.rank() - axis), DataType::int64);
  return where(equal(index, classes) | equal(index, classes - static_cast<double>(depth)),
               slice(values, 0, 1, 1), slice(values, 0, 0, 1));
}

constexpr OpRow index_rows[] = {
    {"GatherElements", 2, 2, "axis", gather_elements},
    {"GatherND", 2, 2, "batch_dims", gather_nd},
    {"ScatterElements", 3, 3, "axis reduction", scatter_elements},
    {"Scatter", 3, 3, "axis", scatter_elements},
    {"ScatterND", 3, 3, "reduction", scatter_nd},
    {"OneHot", 3, 3, "axis", one_hot},
};

}  // namespace

std::span<const OpRow> index_ops() { return index_rows; }

}  // namespace anygpu::detail
