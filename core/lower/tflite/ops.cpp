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

Index axis_from(const Call& in, std::size_t input) {
  return checked_axis(saturating_cast<Index>(in.number(input)), in[0].rank());
}

Outputs floor_div(const Call& in) {
  if (is_float(in[0].type)) return floor(in[0] / in[1]);
  const Value quotient = in[0] / in[1];
  const Value rest = in[0] - quotient * in[1];
  return where(((rest < 0) & (in[1] > 0)) | ((rest > 0) & (in[1] < 0)), quotient - 1, quotient);
}

/// x, axis, and sizes of which one may be -1 or none for equal parts.
Outputs split(const Call& in) {
  const Index axis = axis_from(in, 1);
  const Index count = std::ssize(in.node().outputs);
  Shape sizes = in.has(2) ? in.integers(2) : Shape(count, in[0].size(axis) / count);
  if (const auto free = std::ranges::find(sizes, -1); free != sizes.end()) {
    Index rest = in[0].size(axis) - 1;
    for (const Index size : sizes) rest -= std::clamp<Index>(size, -1, max_elements);
    *free = rest;
  }
  return lower_as(in, "Split", {in[0]}, {{"axis", axis}, {"split", sizes}}, count);
}

Outputs unpack(const Call& in) {
  const Index axis = checked_axis(in.integer("axis", 0), in[0].rank());
  std::vector<Value> parts(in.node().outputs.size());
  if (std::ssize(parts) != in[0].size(axis))
    fail<ModelError>("expected {} outputs, found {}", in[0].size(axis), parts.size());
  for (Index i = 0; i < std::ssize(parts); ++i) parts[i] = squeeze(slice(in[0], axis, i, 1), {axis});
  return parts;
}

Outputs reverse(const Call& in) {
  Value x = in[0];
  for (const Index axis : checked_axes(in.integers(1), x.rank()))
    x = slice(x, axis, x.size(axis) - 1, x.size(axis), -1);
  return x;
}

Outputs gather_in_batches(const Call& in) {
  const Value& data = in[0];
  const Value indices = size_of(in[1].type) < 4 ? cast(in[1], int32) : in[1];
  const Index axis = checked_axis(in.integer("axis", 0), data.rank());
  Index batch_axes = in.integer("batch_dims", 0);
  if (batch_axes < 0) batch_axes += indices.rank();
  if (batch_axes == 0) return gather(data, indices, axis);
  if (batch_axes < 0 || batch_axes > std::min(axis, indices.rank()) ||
      slice_of(data.shape(), 0, batch_axes) != slice_of(indices.shape(), 0, batch_axes)) {
    fail<ModelError>("expected {} and {} to share {} leading axes", describe(data.shape()),
                     describe(indices.shape()), batch_axes);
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
  const Value rows = gather(in[1], in[0], 0);
  const Quantization table = in.encoding(1).quantization;
  if (table.scales.empty() || !is_float(in.result().type)) return rows;
  if (table.scales.size() == 1) return dequantize(rows, in.builder().scalar(table.scales[0], float32));
  if (table.axis != 0)
    fail<UnsupportedError>("expected a scale for each row, found scales along axis {}", table.axis);
  const Shape column = joined({in[1].size(0)}, Shape(in[1].rank() - 1, 1));
  return dequantize(rows, gather(in.builder().constant(make_constant(column, table.scales)), in[0], 0));
}

Outputs one_hot(const Call& in) {
  const Index axis = checked_axis(in.integer("axis", -1), in[0].rank() + 1);
  const Value classes = iota(in.builder(), saturating_cast<Index>(in.number(1)), in[0].rank() - axis);
  return where(equal(unsqueeze(in[0], axis), cast(classes, in[0].type)), reshape(in[2], {}),
               reshape(in[3], {}));
}

/// A condition of one axis picks whole rows.
Outputs select(const Call& in) {
  const bool by_rows = in[0].rank() == 1 && in[1].rank() > 1;
  return where(by_rows ? reshape(in[0], joined(in[0].shape(), Shape(in[1].rank() - 1, 1))) : in[0], in[1],
               in[2]);
}

Outputs scatter_nd(const Call& in) {
  return lower_as(in, "ScatterND", {broadcast_to(like(in[1], 0), in.integers(2)), in[0], in[1]},
                  {{"reduction", std::string("add")}});
}

/// boxes, scores, the most to keep, the two thresholds and, for V5, a sigma -> indices, for V5 scores, and
/// their count.
Outputs non_max_suppression(const Call& in) {
  if (in.has(5) && in.number(5) != 0)
    fail<UnsupportedError>("expected a sigma of 0, found soft suppression with {}", in.number(5));
  const auto most = saturating_cast<Index>(in.number(2));
  // An overlap that just reaches the threshold suppresses here, and not in ONNX.
  const Value overlap = in.builder().scalar(std::nextafter(static_cast<float>(in.number(3)), -1.0F), float32);
  const Value found =
      lower_as(in, "NonMaxSuppression",
               {unsqueeze(in[0], 0), unsqueeze(unsqueeze(in[1], 0), 0), in[2], overlap, in[4]})[0];
  const Value indices = cast(squeeze(slice(found, 1, 2, 1), {1}), int32);
  const auto padded = [&](const Value& x) {
    return pad_axis(x, 0, 0, most - x.size(0), "constant", like(x, 0));
  };
  const Value count = like(indices, static_cast<double>(indices.size(0)));
  return in.has(5) ? std::vector{padded(indices), padded(gather(in[1], indices, 0)), count}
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
    {"tflite.Transpose", 2, 2, "",
     [](const Call& in) -> Outputs {
       return lower_as(in, "Transpose", {in[0]}, {{"perm", in.integers(1)}});
     }},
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
