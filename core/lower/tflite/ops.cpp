// TFLite's builtins that are no layer and differ from ONNX's op of the same purpose.
#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/bits.hpp"
#include "lower/common/fourier.hpp"
#include "lower/common/geometry.hpp"
#include "lower/common/indexing.hpp"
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
  const Value picks = checked_indices(
      reshape(indices, {items, indices.layout.axes(batch_axes, indices.rank()).count()}), data.size(axis));
  const Value table = move_axis(data, axis, batch_axes);
  const Shape others = slice_of(table.shape(), batch_axes + 1, table.rank());
  const Value rows = pick_in_rows(reshape(table, joined({items, data.size(axis)}, others)), picks);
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

/// A wider type takes the elements of the last axis together, and a narrower one makes such an axis.
Outputs bitcast(const Call& in) {
  const Value& x = in[0];
  const DataType type = in.result().type;
  const int from = bits_of(x.type);
  const int to = bits_of(type);
  if (from == to) return reinterpreted(x, type);
  const auto unsigned_of = [](int bits) {
    return bits == 8 ? uint8 : bits == 16 ? uint16 : bits == 32 ? uint32 : uint64;
  };
  const DataType wide = compute_type(unsigned_of(std::max({from, to, 32})));
  const Index parts = std::max(from, to) / std::min(from, to);
  const Value shifts = cast(iota(in.builder(), parts) * std::min(from, to), wide);
  const Value bits = cast(reinterpreted(x, unsigned_of(from)), wide);
  if (to < from) return reinterpreted(cast(unsqueeze(bits, -1) >> shifts, unsigned_of(to)), type);
  if (x.rank() == 0 || x.size(-1) != parts)
    fail<ModelError>("expected a last axis of {} to make one {}, found the shape {}", parts, name_of(type),
                     describe(x.shape()));
  return reinterpreted(
      cast(squeeze(reduce(Fn::add, bits << shifts, {x.rank() - 1}), {x.rank() - 1}), unsigned_of(to)), type);
}

/// The range is nudged so that 0 is one of its steps.
Outputs fake_quant(const Call& in) {
  const Index bits = in.integer("bits", 8);
  const float low = in.real("min", -6);
  const float high = in.real("max", 6);
  if (bits < 2 || bits > 16 || !(low < high))
    fail<ModelError>("expected 2 to 16 bits and a range that rises, found {} bits from {} to {}", bits, low,
                     high);
  const auto steps = static_cast<float>((1 << bits) - (in.flag("narrow_range") ? 2 : 1));
  const float scale = (high - low) / steps;
  const float zero = std::round(std::clamp(-low / scale, 0.0F, steps));
  const float start = -zero * scale;
  return round_ties_away((clamp(in[0], start, (steps - zero) * scale) - start) * (1 / scale)) * scale + start;
}

/// Bisects the boundaries, which are in order.
Outputs bucketize(const Call& in) {
  const auto& listed = in.required<std::vector<float>>("boundaries");
  const Value x = cast(in[0], in[0].type == float64 ? float64 : float32);
  const Value boundaries = numbers(in.builder(), {listed.begin(), listed.end()}, x.type);
  return bisect(x, std::ssize(listed), [&](const Value& at) { return gather(boundaries, at, 0); });
}

/// Gives the real and the imaginary part.
Outputs rfft_2d(const Call& in) {
  require_rank(in[0], 2, max_rank - 1);
  const Shape lengths = checked_list("lengths", in.integers({1, "fft_length"}), 2, 1);
  const Index last = in[0].rank();
  const Value x = with_length(with_length(unsqueeze(in[0], 0), last - 1, lengths[0]), last, lengths[1]);
  const Value rows = slice(fourier_transform(x, last), last, 0, lengths[1] / 2 + 1);
  const Value y = lengths[0] == 1 ? rows : fourier_transform(rows, last - 1);
  return {{squeeze(slice(y, 0, 0, 1), {0}), squeeze(slice(y, 0, 1, 1), {0})}};
}

Outputs unique_in_order(const Call& in) {
  const std::vector<Value> results = lower_as(in, "Unique", {in[0]}, {{"sorted", Index{0}}}, 3);
  return {{results[0], results[2]}};
}

constexpr OpRow tflite_rows[] = {
    {"tflite.FloorDiv", 2, 2, "", floor_div},
    {"tflite.Split", 2, 3, "", split},
    {"tflite.Unpack", 1, 1, "axis", unpack},
    {"tflite.Reverse", 2, 2, "", reverse},
    {"tflite.Gather", 2, 2, "axis batch_dims", gather_in_batches},
    {"tflite.OneHot", 4, 4, "axis", one_hot},
    {"tflite.Select", 3, 3, "", select},
    {"tflite.Bitcast", 1, 1, "", bitcast},
    {"tflite.FakeQuant", 1, 1, "bits max min narrow_range", fake_quant},
    {"tflite.Bucketize", 1, 1, "boundaries", bucketize},
    {"tflite.Rfft2d", 2, 2, "", rfft_2d},
    {"tflite.Unique", 1, 1, "", unique_in_order},
    {"tflite.ComplexAbs", 2, 2, "",
     [](const Call& in) -> Outputs { return sqrt(in[0] * in[0] + in[1] * in[1]); }},
    {"tflite.Atan2", 2, 2, "", [](const Call& in) -> Outputs { return atan2(in[0], in[1]); }},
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
