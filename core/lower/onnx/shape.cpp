// Ops that give shapes, constants or views, and so seldom launch anything.
#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

Index clamped_position(Index position, Index size, Index low, Index high) {
  return std::clamp(position < 0 ? position + size : position, low, high);
}

Outputs shape_of(const Call& in) {
  const Index rank = in[0].rank();
  const Index start = clamped_position(in.integer("start", 0), rank, 0, rank);
  const Index end = clamped_position(in.integer("end", rank), rank, start, rank);
  return in.builder().integers(slice_of(in[0].shape(), start, end));
}

Outputs constant_of_shape(const Call& in) {
  constexpr Input shape_input{0, "input"};
  const auto* value = in.node().find<ConstantPtr>("value");
  const Value fill = value ? in.builder().constant(*value) : in.builder().scalar(0, DataType::float32);
  return broadcast_to(reshape(fill, {}), in.integers(shape_input));
}

Outputs range(const Call& in) {
  constexpr Input start_input{0, "start"};
  constexpr Input limit_input{1, "limit"};
  constexpr Input delta_input{2, "delta"};
  const double start = in.number(start_input);
  const double limit = in.number(limit_input);
  const double step = in.number(delta_input);
  const double steps = (limit - start) / step;
  // A float32 range is counted in float32, where (1 - 0) / 0.1 is 10.
  const double count =
      std::ceil(in[start_input].type == DataType::float32 ? static_cast<float>(steps) : steps);
  if (!std::isfinite(count))
    fail<ModelError>("the range from {} to {} in steps of {} has no finite length", start, limit, step);
  const Value positions = iota(in.builder(), saturating_cast<Index>(std::max(count, 0.0)));
  const DataType type = in[start_input].type;
  // 64-bit arithmetic is slow on every device.
  if (!is_float(type) && std::abs(start) + std::abs(limit) + std::abs(step) < 0x1p31)
    return cast(positions * step + start, type);
  return cast(positions, type) * reshape(in[delta_input], {}) + reshape(in[start_input], {});
}

Outputs reshape_op(const Call& in) {
  constexpr Input shape_input{1, "shape"};
  const Value& x = in[0];
  const Shape wanted = in.list(shape_input, "shape").value_or(Shape{});
  Shape shape = wanted;
  if (!in.flag("allowzero")) {
    for (Index axis = 0; axis < std::min(std::ssize(shape), x.rank()); ++axis) {
      if (shape[axis] == 0) shape[axis] = x.size(axis);
    }
  }
  if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
    *free = 1;
    const Index rest = element_count(shape);
    if (rest == 0 || x.count() % rest != 0) {
      fail<ModelError>("cannot reshape {} to {}: no size in place of the -1 gives {} elements",
                       describe(x.shape()), describe(wanted), x.count());
    }
    *free = x.count() / rest;
  }
  return reshape(x, shape);
}

Outputs flatten(const Call& in) {
  const Value& x = in[0];
  Index axis = in.integer("axis", 1);
  if (axis != x.rank()) axis = checked_axis(axis, x.rank());
  return reshape(
      x, {element_count(slice_of(x.shape(), 0, axis)), element_count(slice_of(x.shape(), axis, x.rank()))});
}

Outputs squeeze_op(const Call& in) {
  constexpr Input axes_input{1, "axes"};
  const Value& x = in[0];
  Shape ones = all_axes(x.rank());
  std::erase_if(ones, [&](Index axis) { return x.size(axis) != 1; });
  const Shape axes = checked_axes(in.list(axes_input, "axes").value_or(Shape{}), x.rank());
  return squeeze(x, axes.empty() ? ones : axes);
}

Outputs unsqueeze_op(const Call& in) {
  constexpr Input axes_input{1, "axes"};
  Shape axes = in.has(axes_input) ? in.integers(axes_input) : in.required<Shape>("axes");
  axes = checked_axes(axes, in[0].rank() + std::ssize(axes));
  std::ranges::sort(axes);
  Value x = in[0];
  for (const Index axis : axes) x = unsqueeze(x, axis);
  return x;
}

Outputs transpose(const Call& in) {
  const Shape forward = all_axes(in[0].rank());
  const Shape order = in.node().get("perm", Shape(forward.rbegin(), forward.rend()));
  if (order.size() != forward.size()) {
    fail<ModelError>("expected a permutation of {} axes, found {}", forward.size(), describe(order));
  }
  return permute(in[0], checked_axes(order, in[0].rank()));
}

Outputs slice_op(const Call& in) {
  constexpr Input starts_input{1, "starts"};
  constexpr Input ends_input{2, "ends"};
  constexpr Input axes_input{3, "axes"};
  constexpr Input steps_input{4, "steps"};
  Value x = in[0];
  const Shape starts = in.has(starts_input) ? in.positions(starts_input) : in.required<Shape>("starts");
  const Shape ends = in.has(ends_input) ? in.positions(ends_input) : in.required<Shape>("ends");
  const Shape axes =
      checked_axes(in.list(axes_input, "axes").value_or(all_axes(std::ssize(starts))), x.rank());
  const Shape steps = in.has(steps_input) ? in.positions(steps_input) : Shape(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    fail<ModelError>(
        "'starts', 'ends', 'axes' and 'steps' must be equally long, but their lengths are {}, {}, {} and {}",
        starts.size(), ends.size(), axes.size(), steps.size());
  }
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) fail<ModelError>("'steps' must not hold 0, but it is {}", describe(steps));
    const Index size = x.size(axes[i]);
    if (size == 0) continue;
    const Index step = std::clamp(steps[i], -size, size);
    const Index last = step > 0 ? size : size - 1;
    const Index start = clamped_position(starts[i], size, 0, last);
    const Index end = clamped_position(ends[i], size, step > 0 ? 0 : -1, last);
    const Index distance = std::max<Index>(step > 0 ? end - start : start - end, 0);
    x = slice(x, axes[i], start, ceil_div(distance, std::abs(step)), step);
  }
  return x;
}

Outputs split(const Call& in) {
  constexpr Input split_input{1, "split"};
  const Value& x = in[0];
  const Index axis = checked_axis(in.integer("axis", 0), x.rank());
  const Index size = x.size(axis);
  const Index count = std::ssize(in.node().outputs);
  Shape even(count, ceil_div(size, count));
  even.back() = size - even[0] * (count - 1);
  const Shape sizes = in.list(split_input, "split").value_or(even);

  std::vector<Value> parts;
  Index start = 0;
  for (const Index part : sizes) {
    if (part < 0 || part > size - start) break;
    parts.push_back(slice(x, axis, start, part));
    start += part;
  }
  if (start != size || parts.size() != sizes.size() || std::ssize(parts) != count ||
      in.integer("num_outputs", count) != count) {
    fail<ModelError>("cannot split an axis of size {} among {} outputs with the sizes {}", size, count,
                     describe(sizes));
  }
  return parts;
}

Outputs expand(const Call& in) {
  constexpr Input shape_input{1, "shape"};
  const Value& x = in[0];
  return broadcast_to(x, broadcast_shapes(x.shape(), in.integers(shape_input)));
}

constexpr OpRow shape_rows[] = {
    {"Shape", 1, 1, "start end", shape_of},
    {"Size", 1, 1, "",
     [](const Call& in) -> Outputs { return reshape(in.builder().integers({in[0].count()}), {}); }},
    {"ConstantOfShape", 1, 1, "value", constant_of_shape},
    // stash_type is always met: nothing here is computed in less than float32.
    {"Range", 3, 3, "stash_type", range},
    {"Reshape", 1, 2, "allowzero shape", reshape_op},
    {"Flatten", 1, 1, "axis", flatten},
    {"Squeeze", 1, 2, "axes", squeeze_op},
    {"Unsqueeze", 1, 2, "axes", unsqueeze_op},
    {"Transpose", 1, 1, "perm", transpose},
    {"Slice", 1, 5, "starts ends axes", slice_op},
    {"Split", 1, 2, "axis split num_outputs", split},
    {"Expand", 2, 2, "", expand},
};

}  // namespace

std::span<const OpRow> shape_ops() { return shape_rows; }

}  // namespace anygpu::detail
