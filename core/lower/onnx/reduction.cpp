#include <limits>

#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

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
  constexpr Input axes_input{1, "axes"};
  const Value& x = in[0];
  Shape axes = checked_axes(in.list(axes_input, "axes").value_or(Shape{}), x.rank());
  if (axes.empty() && !in.flag("noop_with_empty_axes")) axes = all_axes(x.rank());
  const Value y = over(x, axes);
  return in.flag("keepdims", true) ? y : squeeze(y, axes);
}

template <Fn combine>
Outputs cumulative(const Call& in) {
  constexpr Input x_input{0, "x"};
  constexpr Input axis_input{1, "axis"};
  const Index axis = checked_axis(saturating_cast<Index>(in.number(axis_input)), in[x_input].rank());
  const Index length = in[x_input].size(axis);
  const auto oriented = [&](const Value& x) {
    return in.flag("reverse") ? slice(x, axis, length - 1, length, -1) : x;
  };
  Value x = oriented(in[x_input]);
  if (in.flag("exclusive") && length > 0)
    x = pad_axis(x, axis, 1, -1, "constant", like(x, combine == Fn::mul));
  return oriented(running(combine, x, axis));
}

/// Each round doubles the span that an element sums.
Outputs log_cum_sum_exp(const Call& in) {
  Value x = in[0];
  const Index axis = checked_axis(in.integer("axis", 0), x.rank());
  for (Index span = 1; span < x.size(axis); span *= 2) {
    const Value earlier = pad_axis(x, axis, span, -span, "constant", like(x, -INFINITY));
    const Value peak = apply(Fn::max, {x, earlier});
    x = where(abs(peak) < INFINITY, peak + log1p(exp(-abs(x - earlier))), peak);
  }
  return x;
}

constexpr std::string_view attributes = "axes keepdims noop_with_empty_axes";

constexpr OpRow reduction_rows[] = {
    {"CumSum", 2, 2, "exclusive reverse", cumulative<Fn::add>},
    {"CumProd", 2, 2, "exclusive reverse", cumulative<Fn::mul>},
    {"LogCumSumExp", 1, 1, "axis", log_cum_sum_exp},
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

std::span<const OpRow> reduction_ops() { return reduction_rows; }

}  // namespace anygpu::detail
