// oneDNN's MatMul, reductions, moves and changes of type or layout.
#include <algorithm>

#include "lower/common/algebra.hpp"
#include "lower/common/quantization.hpp"
#include "lower/onednn/operands.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace onednn {
namespace {

using enum DataType;

Outputs matmul_op(const Call& in) {
  constexpr Input a_input{0, "src"};
  constexpr Input b_input{1, "weights"};
  constexpr Input bias_input{2, "bias"};
  // The modes only permit less precision.
  in.choice("accumulation_mode", {"strict", "relaxed", "any", "f32", "s32", "f16"});
  const auto matrix = [&](Input input, std::string_view transposed) {
    return in.flag(transposed) && in[input].rank() > 1 ? move_axis(real(in, input), -1, -2) : real(in, input);
  };
  const Value y = matmul(matrix(a_input, "transpose_a"), matrix(b_input, "transpose_b"));
  return in.has(bias_input) ? y + broadcast_to(real(in, bias_input), y.shape()) : y;
}

/// As ONNX's op of the same name, except that no axes means no reduction.
Outputs reduction(const Call& in) {
  constexpr Input x_input{0, "src"};
  constexpr Input axes_input{1, "axes"};
  const Shape stated = in.node().get("axes", Shape{});
  if (in.has(axes_input) && !stated.empty())
    fail<ModelError>("'axes' is given both as an attribute and as an input; give only one");
  const Shape axes = in.has(axes_input) ? in.integers(axes_input) : stated;
  if (axes.empty()) return real(in, x_input);
  return lower_as(in, in.node().kind.substr(7), {real(in, x_input)},
                  {{"axes", axes}, {"keepdims", in.integer("keep_dims", 0)}});
}

Outputs static_reshape(const Call& in) {
  return lower_as(in, "Reshape", {in[0]},
                  {{"shape", in.required<Shape>("shape")},
                   {"allowzero", Index{in.required<Index>("special_zero") == 0}}});
}

Outputs gen_index(const Call& in) {
  const Index axis = checked_axis(in.required<Index>("axis"), in[0].rank());
  return broadcast_to(iota(in.builder(), in[0].size(axis), in[0].rank() - 1 - axis), in[0].shape());
}

/// oneDNN's samples give the weights of a grouped ConvTranspose, [I, O / groups, ...], values for the
/// channels of all the groups. It reads only those of the first.
Value along_channels(const Value& values, const Shape& shape, Index axis, std::string_view name) {
  const Index groups = axis == 1 && shape.size() > 2 && shape[1] > 0 ? values.count() / shape[1] : 1;
  if (groups == 0 || groups * shape[axis] != values.count() || shape[0] % groups != 0)
    fail<ModelError>("expected {} values for '{}', one for each position along axis {}, found {}",
                     shape[axis], name, axis, values.count());
  return reshape(slice(reshape(values, {values.count()}), 0, 0, shape[axis]),
                 joined({shape[axis]}, Shape(shape.size() - 1 - axis, 1)));
}

/// Scales or zero points, shaped to broadcast against the first input as the attribute "qtype" says.
Value spread(const Call& in, Value values, std::string_view name) {
  const std::string_view kind = in.choice("qtype", {"per_tensor", "per_channel", "per_group"});
  if (values.count() == 1) return reshape(values, {});
  if (kind == "per_tensor")
    fail<ModelError>("'{}' holds {} values, but the 'qtype' per_tensor takes one", name, values.count());

  const Shape& shape = in[0].shape();
  if (kind == "per_channel")
    return along_channels(values, shape, checked_axis(in.integer("axis", 1), in[0].rank()), name);
  const auto& group = in.required<Shape>("group_shape");
  for (Index axis = 0; axis < in[0].rank(); ++axis) {
    if (group.size() != shape.size() || values.rank() != in[0].rank() || group[axis] < 1 ||
        values.size(axis) != ceil_div(shape[axis], group[axis])) {
      fail<ModelError>("'{}' has the shape {}, which is not one value for each group of {} in a tensor of {}",
                       name, describe(values.shape()), describe(group), describe(shape));
    }
    if (group[axis] > 1 && values.size(axis) > 1)
      values = gather(values, iota(in.builder(), shape[axis]) / static_cast<double>(group[axis]), axis);
  }
  return values;
}

/// The dynamic ops take the scales and the zero points as inputs, and the others as attributes.
Value scales_of(const Call& in) {
  constexpr Input scales_input{1, "scales"};
  if (in.has(scales_input)) return spread(in, cast(in[scales_input], float32), "scales");
  const auto& scales = in.required<std::vector<float>>("scales");
  return spread(in, in.builder().constant(make_constant({std::ssize(scales)}, scales)), "scales");
}

Value zero_points_of(const Call& in) {
  constexpr Input zero_points_input{2, "zps"};
  const Value points = cast(in.has(zero_points_input) ? in[zero_points_input]
                                                      : in.builder().integers(in.node().get("zps", Shape{0})),
                            float32);
  return points.count() == 0 ? like(points, 0) : spread(in, points, "zps");
}

void require_quantized_type(DataType type) {
  if (size_of(type) != 1 || type == boolean)
    fail<ModelError>("the quantised tensor must have an 8-bit or 4-bit type, but it is {}", name_of(type));
}

Outputs quantize_op(const Call& in) {
  const DataType type = in.result().type;
  require_quantized_type(type);
  const Value y = quantize(real(in, 0), scales_of(in), zero_points_of(in),
                           {type, QuantizeRule::to_even, QuantizeRule::before_rounding});
  // oneDNN rounds to an 8-bit float by way of float16.
  return is_float(type) ? cast(y, float16) : y;
}

Outputs dequantize_op(const Call& in) {
  require_quantized_type(in[0].type);
  return dequantize(in[0], scales_of(in), zero_points_of(in));
}

/// The strides of a tensor of this shape. They are row-major if the node has none.
Layout layout_of(const Call& in, const Shape& shape) {
  const Shape strides = in.node().get("strides", Shape{});
  if (strides.empty()) return Layout::row_major(shape);
  if (strides.size() != shape.size() || std::ranges::min(strides) < 0 ||
      std::ranges::max(strides) > max_elements / (std::ranges::max(shape) + 1)) {
    fail<ModelError>("expected a 'stride' of 0 or more for each axis of {}, found {}", describe(shape),
                     describe(strides));
  }
  return {shape, strides};
}

Outputs reorder(const Call& in) {
  const Layout layout = Layout::dense(in[0].shape(), layout_of(in, in[0].shape()).memory_order());
  return in.builder().assemble(in[0].type, layout, {{in[0], layout}});
}

/// Views a flat buffer as a tensor with the shape and the strides of the node.
Outputs from_memory(const Call& in) {
  const Value memory = row_major(in[0]);
  const Layout layout = layout_of(in, in.required<Shape>("shape"));
  if (layout.count() > 0 && layout.extent().second > memory.count()) {
    fail<InputError>("expected {} elements for the strides {}, found {}", layout.extent().second,
                     describe(layout.strides), memory.count());
  }
  return memory.with(layout);
}

/// Lays a tensor out in a flat buffer with the strides of the node, with zeros in the gaps.
Outputs to_memory(const Call& in) {
  const Layout layout = layout_of(in, in[0].shape());
  const Shape order = layout.memory_order();
  Value y = unsqueeze(permute(in[0], order), -1);
  for (Index axis = layout.rank() - 1; axis >= 0 && layout.count() > 0; --axis) {
    if (y.size(axis) > 1) {
      const Index gap = layout.stride(order[axis]) - y.size(-1);
      if (gap < 0)
        fail<UnsupportedError>(
            "an output with the strides {} is not supported, because its rows would overlap",
            describe(layout.strides));
      y = pad_axis(y, axis + 1, 0, gap, "constant", like(y, 0));
    }
    const Index used = y.size(axis) > 1
                           ? y.size(-1) * (y.size(axis) - 1) +
                                 layout.permuted(order).axes(axis + 1, layout.rank()).extent().second
                           : y.size(-1);
    y = slice(reshape(y, joined(slice_of(y.shape(), 0, axis), {y.size(axis) * y.size(-1)})), axis, 0, used);
  }
  return reshape(y, {y.count()});
}

Outputs unchanged(const Call& in) { return in[0]; }

Outputs wildcard(const Call& /*unused*/) {
  throw UnsupportedError(
      "a Wildcard cannot be run: it stands for an op that only the calling framework knows");
}

constexpr std::string_view reduction_attributes = "axes keep_dims";

constexpr OpRow tensor_rows[] = {
    {"onednn.MatMul", 2, 3, "accumulation_mode transpose_a transpose_b", matmul_op},
    {"onednn.ReduceL1", 1, 2, reduction_attributes, reduction},
    {"onednn.ReduceL2", 1, 2, reduction_attributes, reduction},
    {"onednn.ReduceMax", 1, 2, reduction_attributes, reduction},
    {"onednn.ReduceMean", 1, 2, reduction_attributes, reduction},
    {"onednn.ReduceMin", 1, 2, reduction_attributes, reduction},
    {"onednn.ReduceProd", 1, 2, reduction_attributes, reduction},
    {"onednn.ReduceSum", 1, 2, reduction_attributes, reduction},
    {"onednn.Concat", 1, any_number, "axis",
     [](const Call& in) -> Outputs { return concat(in.inputs(), in.required<Index>("axis")); }},
    {"onednn.StaticReshape", 1, 1, "shape special_zero", static_reshape},
    {"onednn.StaticTranspose", 1, 1, "order",
     [](const Call& in) -> Outputs {
       return lower_as(in, "Transpose", {in[0]}, {{"perm", in.required<Shape>("order")}});
     }},
    {"onednn.GenIndex", 1, 1, "axis", gen_index},
    {"onednn.Quantize", 1, 1, "axis qtype scales zps", quantize_op},
    {"onednn.Dequantize", 1, 1, "axis qtype scales zps", dequantize_op},
    {"onednn.DynamicQuantize", 2, 3, "axis group_shape qtype", quantize_op},
    {"onednn.DynamicDequantize", 2, 3, "axis group_shape qtype", dequantize_op},
    {"onednn.TypeCast", 1, 1, "", [](const Call& in) -> Outputs { return cast(in[0], in.result().type); }},
    {"onednn.Reorder", 1, 1, "strides", reorder},
    {"onednn.End", 1, 1, "", unchanged},
    {"onednn.Wildcard", 0, any_number, "", wildcard},
    {"anygpu.FromMemory", 1, 1, "shape strides", from_memory},
    {"anygpu.ToMemory", 1, 1, "strides", to_memory},
};

}  // namespace
}  // namespace onednn

std::span<const OpRow> onednn_tensor_ops() { return onednn::tensor_rows; }

}  // namespace anygpu::detail
