#include <algorithm>
#include <limits>

#include "lower/algebra.hpp"
#include "lower/arithmetic.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

template <Fn combine>
Value plain(const Value& x, const Shape& axes) {
  return reduce(combine, x, axes);
}

Value sum_of_squares(const Value& x, const Shape& axes) { return reduce(Fn::add, x * x, axes); }
Value l1_norm(const Value& x, const Shape& axes) { return reduce(Fn::add, abs(x), axes); }
Value l2_norm(const Value& x, const Shape& axes) { return sqrt(sum_of_squares(x, axes)); }
Value log_sum(const Value& x, const Shape& axes) { return log(reduce(Fn::add, x, axes)); }

Value log_sum_exp(const Value& x, const Shape& axes) {
  const Value peak = reduce(Fn::max, x, axes);
  const Value shift = where(abs(peak) < std::numeric_limits<double>::infinity(), peak, like(x, 0));
  return log_sum(exp(x - shift), axes) + shift;
}

template <Value (*over)(const Value&, const Shape&)>
Outputs reduction(const Call& in) {
  const Value& x = in[0];
  Shape axes = checked_axes(in.list(1, "axes").value_or(Shape{}), x.rank());
  if (axes.empty() && !in.flag("noop_with_empty_axes")) axes = all_axes(x.rank());
  const Value y = over(x, axes);
  if (in.flag("keepdims", true)) return y;
  Shape shape;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) shape.push_back(x.size(axis));
  }
  return reshape(y, shape);
}

constexpr std::string_view attributes = "axes keepdims noop_with_empty_axes";

constexpr OpRow rows[] = {
    {"ReduceSum", 1, 2, attributes, reduction<plain<Fn::add>>},
    {"ReduceProd", 1, 2, attributes, reduction<plain<Fn::mul>>},
    {"ReduceMin", 1, 2, attributes, reduction<plain<Fn::min>>},
    {"ReduceMax", 1, 2, attributes, reduction<plain<Fn::max>>},
    {"ReduceMean", 1, 2, attributes, reduction<mean>},
    {"ReduceSumSquare", 1, 2, attributes, reduction<sum_of_squares>},
    {"ReduceL1", 1, 2, attributes, reduction<l1_norm>},
    {"ReduceL2", 1, 2, attributes, reduction<l2_norm>},
    {"ReduceLogSum", 1, 2, attributes, reduction<log_sum>},
    {"ReduceLogSumExp", 1, 2, attributes, reduction<log_sum_exp>},
};

}  // namespace

std::span<const OpRow> reduction_ops() { return rows; }

}  // namespace anygpu::detail
