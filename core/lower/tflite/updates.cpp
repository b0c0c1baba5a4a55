// TFLite's builtins that write some values into a tensor.
#include <limits>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/tflite/combining.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

Outputs scatter_nd(const Call& in) {
  constexpr Input shape_input{2, "shape"};
  const Value& indices = in[0];
  const Value& updates = in[1];
  return lower_as(in, "ScatterND",
                  {broadcast_to(like(updates, 0), in.integers(shape_input)), indices, updates},
                  {{"reduction", std::string("add")}});
}

Outputs sparse_to_dense(const Call& in) {
  constexpr Input values_input{2, "values"};
  constexpr Input default_input{3, "default_value"};
  require_rank(in[0], 0, 2);
  const Value indices = in[0].rank() == 2 ? in[0] : reshape(in[0], {in[0].count(), 1});
  return lower_as(in, "ScatterND",
                  {broadcast_to(reshape(in[default_input], {}), in.integers({1, "output_shape"})), indices,
                   broadcast_to(in[values_input], {indices.size(0)})});
}

/// The start is moved so that the whole update fits. Each element of the result is picked from one side or
/// the other, which keeps a narrow cache narrow.
Outputs dynamic_update_slice(const Call& in) {
  const Value& x = in[0];
  const Value starts = reshape(in[{2, "start_indices"}], {x.rank()});
  Value update = in[1];
  require_rank(update, x.rank(), x.rank());
  if (update.count() == 0) return x;
  Value is_covered = in.builder().scalar(1, DataType::boolean);
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const Index size = update.size(axis);
    if (size > x.size(axis))
      fail<ModelError>("the update {} does not fit in {}", describe(in[1].shape()), describe(x.shape()));
    if (size == x.size(axis)) continue;
    const Value start =
        cast(clamp(slice(starts, 0, axis, 1), 0, static_cast<double>(x.size(axis) - size)), DataType::int32);
    const Value offsets = iota(in.builder(), x.size(axis)) - start;
    const auto last = static_cast<double>(size - 1);
    if (size > 1) update = gather(update, clamp(offsets, 0, last), axis);
    is_covered = is_covered & reshape((offsets > -1) & (offsets < last + 1),
                                      joined({x.size(axis)}, Shape(x.rank() - 1 - axis, 1)));
  }
  return where(is_covered, update, x);
}

/// Without a second input, all but the diagonal is zeros.
Outputs matrix_diag(const Call& in) {
  require_rank(in[0], 1, max_rank);
  const Index length = in[0].size(-1);
  const Value others = in.has(1) ? in[1] : broadcast_to(like(in[0], 0), joined(in[0].shape(), {length}));
  require_rank(others, in[0].rank() + 1, in[0].rank() + 1);
  if (length != std::min(others.size(-2), others.size(-1)))
    fail<ModelError>("a diagonal of {} does not fit matrices of {}", length, describe(others.shape()));
  const Value diagonal = unsqueeze(in[0], others.size(-1) == length ? -2 : -1);
  return where(equal(iota(in.builder(), others.size(-2), 1), iota(in.builder(), others.size(-1))), diagonal,
               others);
}

/// Without a count, the segments go up to the highest id. A negative id is in none.
Outputs segments(const Call& in) {
  constexpr Input count_input{2, "num_segments"};
  const Value& x = in[0];
  const Value& given = in[1];
  if (given.rank() > x.rank() || given.shape() != slice_of(x.shape(), 0, given.rank()))
    fail<ModelError>("the ids {} do not match the first axes of {}", describe(given.shape()),
                     describe(x.shape()));
  const Value ids = reshape(given, {given.count()});
  const Index count =
      in.has(count_input)
          ? saturating_cast<std::int32_t>(in.number(count_input))
          : read_back(at_least(reduce(Fn::max, cast(ids, DataType::int32), {0}), -1)).number + 1;
  const Fn combine = combining_function(in).value_or(Fn::add);
  constexpr double largest = std::numeric_limits<float>::max();
  const double start = combine == Fn::min ? largest : combine == Fn::max ? -largest : combine == Fn::mul;
  const Shape inner = slice_of(x.shape(), given.rank(), x.rank());
  const Value empty = broadcast_to(like(x, start), joined({count}, inner));
  if (count == 0) return empty;
  const Value checked = checked_indices(at_least(ids, 0), count);
  const Value rows =
      reshape(where(ids < 0, like(checked, -1), checked), joined({ids.count()}, Shape(inner.size(), 1)));
  return scatter({combine}, empty, rows, reshape(x, joined({ids.count()}, inner)), 0);
}

constexpr OpRow update_rows[] = {
    {"tflite.ScatterNd", 3, 3, "", scatter_nd},
    {"tflite.SparseToDense", 4, 4, "", sparse_to_dense},
    {"tflite.DynamicUpdateSlice", 3, 3, "", dynamic_update_slice},
    {"tflite.MatrixDiag", 1, 2, "", matrix_diag},
    {"tflite.Segments", 2, 3, "combine", segments},
};

}  // namespace

std::span<const OpRow> tflite_update_ops() { return update_rows; }

}  // namespace anygpu::detail
