#include "lower/common/integer_products.hpp"

#include <algorithm>

#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/movement.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

bool are_small(const QuantizedValue& x) {
  return size_of(x.values.type) == 1 && (!x.zero_point || x.zero_point->type == x.values.type);
}

/// Empty unless there is one zero point, and it is known.
std::optional<int> uniform_zero_point(const QuantizedValue& x) {
  if (!x.zero_point) return 0;
  if (!x.values.builder->is_constant(*x.zero_point)) return std::nullopt;
  const std::vector<int> points = x.values.builder->elements<int>(without_repeats(*x.zero_point));
  if (points.empty() || std::ranges::count(points, points[0]) != std::ssize(points)) return std::nullopt;
  return points[0];
}

/// Bytes, and the part of their zero point that the product does not take off by itself.
struct ByteOperand {
  explicit ByteOperand(const QuantizedValue& x) {
    const std::optional<int> uniform = uniform_zero_point(x);
    const int middle = x.values.type == uint8 ? 128 : 0;
    bytes = centered_bytes(x.values, uniform.value_or(middle));
    if (x.zero_point && !uniform)
      rest = cast(without_repeats(broadcast_to(*x.zero_point, x.values.shape())), int32) - middle;
  }

  Value bytes;
  std::optional<Value> rest;
};

Value sum_along(const Value& x, const Shape& axes) { return reduce(Fn::add, cast(x, int32), axes); }

/// Pads an image with its zero point, and takes the padding out of the rule.
Value padded_with(const Value& zero_point, Value image, WindowRule& rule, const Shape& weights) {
  const Geometry geometry = convolution_geometry(rule, image.shape(), weights);
  for (Index axis = 2; axis < image.rank(); ++axis) {
    const auto along = static_cast<std::size_t>(axis + 3 - image.rank());
    const Index before = geometry.window.pad[along];
    const Index after = std::max<Index>(geometry.reach(along) - before - image.size(axis), 0);
    image = pad_axis(image, axis, before, after, "constant", zero_point);
  }
  rule.pads = {};
  rule.padding = "VALID";
  return image;
}

}  // namespace

Value centered_bytes(const Value& x, int zero_point) {
  Builder& builder = *x.builder;
  builder.narrow(x);
  const bool is_stored_small = bits_of(builder.function().form_of(x)) <= 8;
  Value result = is_stored_small ? x
                                 : builder.copy(x, Layout::dense(x.shape(), x.layout.memory_order()),
                                                writable_form(x.type));
  result.zero_point = zero_point;
  return retyped(result, int16);
}

QuantizedValue transposed(QuantizedValue x) {
  if (x.values.rank() < 2) return x;
  if (x.zero_point) x.zero_point = move_axis(broadcast_to(*x.zero_point, x.values.shape()), -1, -2);
  return {move_axis(x.values, -1, -2), x.zero_point};
}

Value centered(const QuantizedValue& x) {
  if (const auto uniform = are_small(x) ? uniform_zero_point(x) : std::nullopt)
    return centered_bytes(x.values, *uniform);
  Value wide = cast(x.values, int32);
  if (!x.zero_point) return wide;
  Value difference = wide - cast(*x.zero_point, int32);
  if (!are_small(x)) return difference;
  x.values.builder->narrow(retyped(difference, int16));
  return retyped(difference, int16);
}

Value integer_matmul(const QuantizedValue& a, const QuantizedValue& b) {
  const auto plainly = [&] {
    const bool are_alike = are_small(a) == are_small(b);
    return are_alike ? matmul_sums(centered(a), centered(b))
                     : matmul_sums(cast(centered(a), int32), cast(centered(b), int32));
  };
  if (!are_small(a) || !are_small(b) || a.values.rank() < 2 || b.values.rank() < 2 ||
      !a.values.builder->is_constant(b.values))
    return plainly();
  const ByteOperand left(a);
  const ByteOperand right(b);
  if ((left.rest && left.rest->size(-1) != 1) || (right.rest && right.rest->size(-2) != 1)) return plainly();

  Value sums = matmul_sums(left.bytes, right.bytes);
  if (left.rest) sums = sums - *left.rest * sum_along(right.bytes, {b.values.rank() - 2});
  if (!right.rest) return sums;
  const Value row_sums = sum_along(left.bytes, {a.values.rank() - 1});
  return sums - *right.rest *
                    (left.rest ? row_sums - *left.rest * static_cast<double>(a.values.size(-1)) : row_sums);
}

Value integer_convolution(WindowRule rule, const QuantizedValue& x, const QuantizedValue& weights) {
  const Shape& shape = weights.values.shape();
  const bool has_one_zero_point = !x.zero_point || without_repeats(*x.zero_point).count() == 1;
  if (!are_small(x) || !are_small(weights))
    return convolution(rule, cast(centered(x), int32), cast(centered(weights), int32));
  if (!has_one_zero_point || !x.values.builder->is_constant(weights.values))
    return convolution(rule, centered(x), centered(weights));

  QuantizedValue image = x;
  if (x.zero_point && !uniform_zero_point(x)) {
    image.zero_point = reshape(without_repeats(*x.zero_point), {});
    image.values = padded_with(*image.zero_point, x.values, rule, shape);
  }
  const ByteOperand left(image);
  const auto centered_product = [&](const Value& filters) {
    Value sums = convolution(rule, left.bytes, filters);
    if (!left.rest) return sums;
    const Value filter_sums = sum_along(filters, slice_of(all_axes(filters.rank()), 1, filters.rank()));
    return sums - per_channel(reshape(filter_sums, {filters.size(0)}), sums) * *left.rest;
  };
  const ByteOperand right(weights);
  if (!right.rest) return centered_product(right.bytes);
  if (rule.groups > 1 || right.rest->count() != shape[0]) return centered_product(centered(weights));
  // A filter of ones sums each window.
  const Shape one_filter = joined({1}, slice_of(shape, 1, std::ssize(shape)));
  const Value ones =
      reshape(x.values.builder->constant(make_constant(
                  {element_count(one_filter)}, std::vector<std::int8_t>(element_count(one_filter), 1))),
              one_filter);
  const Value sums = centered_product(right.bytes);
  return sums -
         per_channel(reshape(*right.rest, {shape[0]}), sums) * centered_product(centered_bytes(ones, 0));
}

}  // namespace anygpu::detail
