// TFLite's builtins that are no layer and differ from ONNX's op of the same purpose.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/quantization.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Index axis_from(const Call& in, Input input) {
  return checked_axis(saturating_cast<Index>(in.number(input)), in[0].rank());
}

Outputs floor_div(const Call& in) {
  if (is_float(in[0].type)) return floor(in[0] / in[1]);
  const Value quotient = in[0] / in[1];
  const Value rest = in[0] - quotient * in[1];
  return where(((rest < 0) & (in[1] > 0)) | ((rest > 0) & (in[1] < 0)), quotient - 1, quotient);
}

/// One of the sizes may be -1, for the rest. Without sizes, the parts are equal.
Outputs split(const Call& in) {
  constexpr Input axis_input{1, "axis"};
  constexpr Input sizes_input{2, "size_splits"};
  const Value& x = in[0];
  const Index axis = axis_from(in, axis_input);
  const Index count = std::ssize(in.node().outputs);
  Shape sizes = in.has(sizes_input) ? in.integers(sizes_input) : Shape(count, x.size(axis) / count);
  if (const auto free = std::ranges::find(sizes, -1); free != sizes.end()) {
    Index rest = x.size(axis) - 1;
    for (const Index size : sizes) rest -= std::clamp<Index>(size, -1, max_elements);
    *free = rest;
  }
  return lower_as(in, "Split", {x}, {{"axis", axis}, {"split", sizes}}, count);
}

Outputs unpack(const Call& in) {
  const Index axis = checked_axis(in.integer("axis", 0), in[0].rank());
  std::vector<Value> parts(in.node().outputs.size());
  if (std::ssize(parts) != in[0].size(axis))
    fail<ModelError>("expected {} outputs, one for each position along axis {}, found {}", in[0].size(axis),
                     axis, parts.size());
  for (Index i = 0; i < std::ssize(parts); ++i) parts[i] = squeeze(slice(in[0], axis, i, 1), {axis});
  return parts;
}

Outputs reverse(const Call& in) {
  constexpr Input axes_input{1, "axis"};
  Value x = in[0];
  for (const Index axis : checked_axes(in.integers(axes_input), x.rank()))
    x = slice(x, axis, x.size(axis) - 1, x.size(axis), -1);
  return x;
}

Outputs transpose(const Call& in) {
  constexpr Input perm_input{1, "perm"};
  const Value& x = in[0];
  return lower_as(in, "Transpose", {x}, {{"perm", in.integers(perm_input)}});
}

Outputs gather_in_batches(const Call& in) {
  constexpr Input indices_input{1, "indices"};
  const Value& data = in[0];
  const Value indices =
      size_of(in[indices_input].type) < 4 ? cast(in[indices_input], int32) : in[indices_input];
  const Index axis = checked_axis(in.integer("axis", 0), data.rank());
  Index batch_axes = in.integer("batch_dims", 0);
  if (batch_axes < 0) batch_axes += indices.rank();
  if (batch_axes == 0) return gather(data, indices, axis);
  if (batch_axes < 0 || batch_axes > std::min(axis, indices.rank()) ||
      slice_of(data.shape(), 0, batch_axes) != slice_of(indices.shape(), 0, batch_axes)) {
    fail<ModelError>(
        "'batch_dims' is {}, but the data {} and the indices {} do not share that many axes before axis {}",
        batch_axes, describe(data.shape()), describe(indices.shape()), axis);
  }
  // With the axis beside the batch's, the two are one table.
  const Index items = data.layout.axes(0, batch_axes).count();
  const Value picks =
      gather(iota(in.builder(), data.size(axis)),
             reshape(indices, {items, indices.layout.axes(batch_axes, indices.rank()).count()}), 0);
  const Value table = move_axis(data, axis, batch_axes);
  const Shape others = slice_of(table.shape(), batch_axes + 1, table.rank());
  const Value rows = gather(reshape(table, joined({items * data.size(axis)}, others)),
                            picks + iota(in.builder(), items, 1) * static_cast<double>(data.size(axis)), 0);
  return reshape(
      move_axis(rows, 1, 1 + axis - batch_axes),
      joined(joined(slice_of(data.shape(), 0, axis), slice_of(indices.shape(), batch_axes, indices.rank())),
             slice_of(data.shape(), axis + 1, data.rank())));
}

Outputs embedding_lookup(const Call& in) {
  constexpr Input table_input{1, "table"};
  const Value& ids = in[0];
  const Value rows = gather(in[table_input], ids, 0);
  const Quantization quantization = in.encoding(table_input).quantization;
  if (quantization.scales.empty() || !is_float(in.result().type)) return rows;
  if (quantization.scales.size() == 1)
    return dequantize(rows, in.builder().scalar(quantization.scales[0], float32));
  if (quantization.axis != 0)
    fail<UnsupportedError>(
        "a table with scales along axis {} is not supported; quantise it per tensor or per row",
        quantization.axis);
  const Shape column = joined({in[table_input].size(0)}, Shape(in[table_input].rank() - 1, 1));
  return dequantize(rows, gather(in.builder().constant(make_constant(column, quantization.scales)), ids, 0));
}

Outputs one_hot(const Call& in) {
  constexpr Input depth_input{1, "depth"};
  const Value& indices = in[0];
  const Value& on_value = in[2];
  const Value& off_value = in[3];
  const Index axis = checked_axis(in.integer("axis", -1), indices.rank() + 1);
  const Value classes =
      iota(in.builder(), saturating_cast<Index>(in.number(depth_input)), indices.rank() - axis);
  return where(equal(unsqueeze(indices, axis), cast(classes, indices.type)), reshape(on_value, {}),
               reshape(off_value, {}));
}

/// A condition of one axis picks whole rows.
Outputs select(const Call& in) {
  const Value& condition = in[0];
  const Value& if_true = in[1];
  const Value& if_false = in[2];
  const bool by_rows = condition.rank() == 1 && if_true.rank() > 1;
  return where(
      by_rows ? reshape(condition, joined(condition.shape(), Shape(if_true.rank() - 1, 1))) : condition,
      if_true, if_false);
}

Outputs scatter_nd(const Call& in) {
  constexpr Input shape_input{2, "shape"};
  const Value& indices = in[0];
  const Value& updates = in[1];
  return lower_as(in, "ScatterND",
                  {broadcast_to(like(updates, 0), in.integers(shape_input)), indices, updates},
                  {{"reduction", std::string("add")}});
}

/// Gives the indices of the boxes that it keeps, and their count. V5, which takes a sigma, also gives their
/// scores.
Outputs non_max_suppression(const Call& in) {
  constexpr Input max_boxes_input{2, "max_output_size"};
  constexpr Input iou_threshold_input{3, "iou_threshold"};
  constexpr Input sigma_input{5, "soft_nms_sigma"};
  const Value& boxes = in[0];
  const Value& scores = in[1];
  const Value& score_threshold = in[4];
  if (in.has(sigma_input) && in.number(sigma_input) != 0)
    fail<UnsupportedError>("soft non-maximum suppression is not supported: {} must be 0, but it is {}",
                           sigma_input.label(), in.number(sigma_input));
  const auto most = saturating_cast<Index>(in.number(max_boxes_input));
  // An overlap that just reaches the threshold suppresses here, and not in ONNX.
  const Value overlap =
      in.builder().scalar(std::nextafter(static_cast<float>(in.number(iou_threshold_input)), -1.0F), float32);
  const Value found = lower_as(in, "NonMaxSuppression",
                               {unsqueeze(boxes, 0), unsqueeze(unsqueeze(scores, 0), 0), in[max_boxes_input],
                                overlap, score_threshold})[0];
  const Value indices = cast(squeeze(slice(found, 1, 2, 1), {1}), int32);
  const auto padded = [&](const Value& x) {
    return pad_axis(x, 0, 0, most - x.size(0), "constant", like(x, 0));
  };
  const Value count = like(indices, static_cast<double>(indices.size(0)));
  return in.has(sigma_input) ? std::vector{padded(indices), padded(gather(scores, indices, 0)), count}
                             : std::vector{padded(indices), count};
}

constexpr OpRow tflite_rows[] = {
    {"tflite.FloorDiv", 2, 2, "", floor_div},
    {"tflite.Split", 2, 3, "", split},
    {"tflite.Unpack", 1, 1, "axis", unpack},
    {"tflite.Reverse", 2, 2, "", reverse},
    {"tflite.Gather", 2, 2, "axis batch_dims", gather_in_batches},
    {"tflite.OneHot", 4, 4, "axis", one_hot},
    {"tflite.Select", 3, 3, "", select},
    {"tflite.ScatterNd", 3, 3, "", scatter_nd},
    {"tflite.NonMaxSuppression", 5, 6, "", non_max_suppression},
    {"tflite.Cast", 1, 1, "", [](const Call& in) -> Outputs { return cast(in[0], in.result().type); }},
    {"tflite.Transpose", 2, 2, "", transpose},
    {"tflite.Where", 1, 1, "",
     [](const Call& in) -> Outputs { return permute(lower_as(in, "NonZero", {in[0]})[0], {1, 0}); }},
    {"tflite.EmbeddingLookup", 2, 2, "", embedding_lookup},
    {"tflite.Rank", 1, 1, "",
     [](const Call& in) -> Outputs { return in.builder().scalar(static_cast<double>(in[0].rank()), int32); }},
    {"tflite.ZerosLike", 1, 1, "",
     [](const Call& in) -> Outputs { return broadcast_to(like(in[0], 0), in[0].shape()); }},
    {"tflite.BroadcastArgs", 2, 2, "",
     [](const Call& in) -> Outputs {
       return in.builder().integers(broadcast_shapes(in.integers(0), in.integers(1)));
     }},
    {"tflite.RightShift", 2, 2, "",
     [](const Call& in) -> Outputs {
       return in[0] >> clamp(in[1], 0, 8.0 * static_cast<double>(size_of(in[0].type)) - 1);
     }},
};

}  // namespace

std::span<const OpRow> tflite_ops() { return tflite_rows; }

}  // namespace anygpu::detail
