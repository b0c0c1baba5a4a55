// Ops that read or write at indices which are themselves a tensor.
#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/geometry.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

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
  Value position = checked_indices(indices, data.size(axis)) * static_cast<double>(flat.stride(axis));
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
    const Value index = checked_indices(reshape(slice(indices, -1, i, 1), tuples), size);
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

Scatter reduction_of(const Call& in) {
  const std::string_view how = in.choice("reduction", {"none", "add", "mul", "min", "max"});
  if (how == "none") return {};
  return {how == "mul" ? Fn::mul : how == "min" ? Fn::min : how == "max" ? Fn::max : Fn::add};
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
  // Exporters expand the indices of whole rows, which need be checked only once.
  const Value distinct = without_repeats(indices);
  return scatter(reduction_of(in), data, checked_indices(distinct, data.size(axis)), updates, axis);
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
  const Value rows = reshape(data, {data.layout.axes(0, end).count(), element_count(inner)});
  return reshape(scatter(reduction_of(in), rows, reshape(positions, {positions.count(), 1}),
                         reshape(updates, {positions.count(), rows.size(1)}), 0),
                 data.shape());
}

Outputs tensor_scatter(const Call& in) {
  constexpr Input starts_input{2, "write_indices"};
  const Value& cache = in[0];
  const Value& update = in[1];
  const Index axis = checked_axis(in.integer("axis", -2), cache.rank());
  if (axis == 0) fail<ModelError>("'axis' must not be the first, which is the batch");
  require_rank(update, cache.rank(), cache.rank());
  const Index room = cache.size(axis);
  require_updates(update, cache.layout.sliced(axis, 0, std::min(update.size(axis), room)).shape);
  if (update.count() == 0) return cache;
  Value positions = iota(in.builder(), update.size(axis), cache.rank() - 1 - axis);
  if (in.has(starts_input)) {
    const Value starts = reshape(in[starts_input], joined({cache.size(0)}, Shape(cache.rank() - 1, 1)));
    const bool is_circular = in.choice("mode", {"linear", "circular"}) == "circular";
    const auto within = [&](const Value& x) {
      return x - x / static_cast<double>(room) * static_cast<double>(room);
    };
    positions = checked_indices(is_circular ? within(cast(starts, DataType::int32) + positions)
                                            : starts + cast(positions, starts.type),
                                room);
  }
  return scatter({.has_no_repeats = true}, cache, positions, update, axis);
}

Outputs reverse_sequence(const Call& in) {
  constexpr Input lengths_input{1, "sequence_lens"};
  require_rank(in[0], 2, max_rank);
  const Shape axes{in.integer("batch_axis", 1), in.integer("time_axis", 0)};
  const Shape named = checked_axes(axes, in[0].rank());
  Shape order = all_axes(in[0].rank());
  std::erase_if(order, [&](Index axis) { return axis == named[0] || axis == named[1]; });
  order = joined(named, order);
  const Value x = permute(in[0], order);
  const Value lengths = checked_indices(reshape(in[lengths_input], {x.size(0), 1}), x.size(1) + 1);
  const Value times = iota(in.builder(), x.size(1));
  return permute(pick_in_rows(x, where(times < lengths, lengths - 1 - times, times)), inverse_order(order));
}

/// The indices count through the whole output, as MaxPool's count through its input.
Outputs max_unpool(const Call& in) {
  constexpr Input shape_input{2, "output_shape"};
  const Value& x = in[0];
  const Value& indices = in[1];
  require_rank(x, 3, max_rank);
  require_updates(x, indices.shape());
  const std::size_t axes = x.rank() - 2;
  const Shape size = checked_list("window sizes", in.required<Shape>("kernel_shape"), axes, 1);
  const Shape strides = checked_list("strides", in.node().get("strides", Shape{}), axes, 1);
  const Shape pads = checked_list("pads", in.node().get("pads", Shape{}), 2 * axes, 0);
  Shape shape = x.shape();
  for (std::size_t i = 0; i < axes; ++i)
    shape[2 + i] = (shape[2 + i] - 1) * strides[i] - pads[i] - pads[axes + i] + size[i];
  if (in.has(shape_input)) shape = in.integers(shape_input);
  const Value zeros = broadcast_to(like(x, 0), {element_count(shape)});
  require_32_bit_positions(zeros);
  return reshape(scatter({}, zeros, checked_indices(reshape(indices, {x.count()}), zeros.count()),
                         reshape(x, {x.count()}), 0),
                 shape);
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
    {"TensorScatter", 2, 3, "axis mode", tensor_scatter},
    {"ReverseSequence", 2, 2, "batch_axis time_axis", reverse_sequence},
    {"MaxUnpool", 2, 3, "kernel_shape pads strides", max_unpool},
    {"OneHot", 3, 3, "axis", one_hot},
};

}  // namespace

std::span<const OpRow> index_ops() { return index_rows; }

}  // namespace anygpu::detail
