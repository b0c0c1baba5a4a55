// The ops of StableHLO that converters leave in a TFLite file when no older builtin says the same.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/geometry.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/tflite/combining.hpp"
#include "lower/tflite/op_tables.hpp"

namespace anygpu::detail {
namespace {

/// One number for each axis. An empty list stands for the least.
Shape per_axis(const Value& x, std::string_view name, const Shape& values, Index least) {
  return x.rank() == 0 ? Shape{} : checked_list(name, values, x.rank(), least);
}

/// Puts so many of `fill` between the neighbours along each axis, and before and after them. Those two may be
/// negative, to crop.
Value spread_out(Value x, const Value& fill, const Shape& between, const Shape& before, const Shape& after) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank())
    fail<ModelError>("expected pads for {} axes, found {} and {}", x.rank(), describe(before),
                     describe(after));
  const Value filler = reshape(fill, {});
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (const Index length = x.size(axis); between[axis] > 0 && length > 1) {
      Shape shape = x.shape();
      shape[axis] = element_count({length, between[axis] + 1});
      const Value spaced =
          reshape(pad_axis(unsqueeze(x, axis + 1), axis + 1, 0, between[axis], "constant", filler), shape);
      x = slice(spaced, axis, 0, shape[axis] - between[axis]);
    }
    const Value padded = pad_axis(x, axis, std::max<Index>(before[axis], 0), std::max<Index>(after[axis], 0),
                                  "constant", filler);
    x = pad_axis(padded, axis, std::min<Index>(before[axis], 0), std::min<Index>(after[axis], 0), "constant",
                 filler);
  }
  return x;
}

Shape gaps_of(const Value& x, const Shape& dilations) {
  Shape gaps = per_axis(x, "dilations", dilations, 1);
  for (Index& gap : gaps) --gap;
  return gaps;
}

Outputs dilate(const Call& in) {
  const Shape none(in[0].rank());
  return spread_out(in[0], in[2], gaps_of(in[0], in.integers({1, "dilations"})), none, none);
}

Outputs hlo_pad(const Call& in) {
  return spread_out(in[0], in[1], per_axis(in[0], "interior pads", in.required<Shape>("interior"), 0),
                    in.required<Shape>("low"), in.required<Shape>("high"));
}

/// Along one axis after another, and then with the initial value.
Value reduce_windows(Fn combine, Value x, const Value& initial, const WindowRule& rule) {
  const Shape size = per_axis(x, "window sizes", rule.size, 1);
  const Shape strides = per_axis(x, "strides", rule.strides, 1);
  const Shape dilations = per_axis(x, "dilations", rule.dilations, 1);
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const Index room = x.size(axis) - (size[axis] - 1) * dilations[axis];
    const Layout starts =
        x.layout.sliced(axis, 0, room > 0 ? ceil_div(room, strides[axis]) : 0, strides[axis]);
    if (starts.count() == 0 || size[axis] == 1) {
      x = x.with(starts);
      continue;
    }
    const Layout windows{joined(starts.shape, {size[axis]}),
                         joined(starts.strides, {x.layout.stride(axis) * dilations[axis]}), starts.offset};
    x = squeeze(reduce(combine, x.with(windows), {x.rank()}), {x.rank()});
  }
  return apply(combine, {x, reshape(initial, {})});
}

Outputs reduce_window(const Call& in) {
  // The last two are "all" and "any".
  constexpr std::array functions{Fn::add, Fn::mul, Fn::min, Fn::max, Fn::min, Fn::max};
  const Index function = in.integer("function", 1);
  if (function < 1 || function > std::ssize(functions))
    fail<ModelError>("there is no reducing function {}", function);
  return reduce_windows(functions[function - 1], in[0], in[1],
                        {in.integers({2, "window_shape"}), in.integers({3, "window_strides"}),
                         in.integers({4, "window_dilations"})});
}

Outputs hlo_reduce_window(const Call& in) {
  const auto list = [&](std::string_view name) { return in.node().get(name, Shape{}); };
  const std::optional<Fn> combine = combining_function(in);
  if (!combine) fail<ModelError>("the subgraph that combines a window's elements has no op");
  const Shape pads = list("pads").empty() ? Shape(2 * in[0].rank()) : list("pads");
  std::array<Shape, 2> sides;
  for (std::size_t i = 0; i < pads.size(); ++i) sides[i % 2].push_back(pads[i]);
  const Value x = spread_out(in[0], in[1], gaps_of(in[0], list("base_dilations")), sides[0], sides[1]);
  return reduce_windows(*combine, x, in[1], {list("size"), list("strides"), list("dilations")});
}

/// Windows into the data, one for each vector of indices. A gather's result and a scatter's updates hold
/// them, with their own axes among those of the indices.
class IndexedWindows {
 public:
  explicit IndexedWindows(const Call& in) : in_(in), data_(in[0]) {
    const Index axis = checked_axis(in.required<Index>("index_axis"), in[1].rank() + 1);
    indices_ = axis == in[1].rank() ? unsqueeze(in[1], axis) : move_axis(in[1], axis, -1);
    indexed_ = checked_axes(in.required<Shape>("indexed_axes"), data_.rank());
    const Shape dropped = checked_axes(in.required<Shape>("dropped_axes"), data_.rank());
    kept_ = all_axes(data_.rank());
    std::erase_if(kept_, [&](Index each) { return std::ranges::count(dropped, each) > 0; });
    const Index rank = indices_.rank() - 1 + std::ssize(kept_);
    window_axes_ = checked_axes(in.required<Shape>("window_axes"), rank);
    if (std::ssize(indexed_) != indices_.size(-1) || window_axes_.size() != kept_.size() ||
        is_float(indices_.type))
      fail<ModelError>("the indices {} and the lists of axes do not suit the data {}",
                       describe(in[1].shape()), describe(data_.shape()));
    if (!std::in_range<std::int32_t>(data_.count()))
      fail<UnsupportedError>("the data must have fewer than 2^31 elements");
    order_ = all_axes(rank);
    std::erase_if(order_, [&](Index each) { return std::ranges::count(window_axes_, each) > 0; });
    order_ = joined(order_, window_axes_);
  }

  /// A window is moved so that all of it lies inside.
  Outputs gathered() const {
    const Shape size = per_axis(data_, "slice sizes", in_.required<Shape>("size"), 0);
    if (!std::ranges::equal(size, data_.shape(), std::less_equal()))
      fail<ModelError>("slices of {} do not fit in {}", describe(size), describe(data_.shape()));
    return gather(reshape(data_, {data_.count()}), positions(size, true), 0);
  }

  /// What lies outside is left out.
  Outputs scattered() const {
    const Value& updates = in_[2];
    require_rank(updates, std::ssize(order_), std::ssize(order_));
    Shape size(data_.rank(), 1);
    for (std::size_t i = 0; i < kept_.size(); ++i) size[kept_[i]] = updates.size(window_axes_[i]);
    const Value places = reshape(broadcast_to(positions(size, false), updates.shape()), {updates.count()});
    return reshape(scatter({combining_function(in_)}, reshape(data_, {data_.count()}), places,
                           reshape(updates, {updates.count()}), 0),
                   data_.shape());
  }

 private:
  /// Row-major, or -1 outside the data.
  Value positions(const Shape& size, bool moves_inside) const {
    Builder& builder = in_.builder();
    const Shape batch = joined(slice_of(indices_.shape(), 0, indices_.rank() - 1), Shape(kept_.size(), 1));
    Value position = broadcast_to(builder.scalar(0, DataType::int32), batch);
    Value is_outside = builder.scalar(0, DataType::boolean);
    for (Index axis = 0; axis < data_.rank(); ++axis) {
      const auto length = static_cast<double>(data_.size(axis));
      Value at = builder.scalar(0, DataType::int32);
      if (const auto found = std::ranges::find(indexed_, axis); found != indexed_.end()) {
        const Value start = reshape(slice(indices_, -1, found - indexed_.begin(), 1), batch);
        const auto reach = static_cast<double>(size[axis]);
        at = cast(moves_inside ? clamp(start, 0, length - reach) : clamp(start, -reach, length),
                  DataType::int32);
      }
      if (const auto found = std::ranges::find(kept_, axis); found != kept_.end())
        at = at + iota(builder, size[axis], kept_.end() - 1 - found);
      position = position * length + at;
      if (!moves_inside) is_outside = is_outside | (at < 0) | (at > length - 1);
    }
    return permute(moves_inside ? position : where(is_outside, like(position, -1), position),
                   inverse_order(order_));
  }

  const Call& in_;
  const Value& data_;
  Value indices_;  ///< With each vector along the last axis.
  Shape indexed_;  ///< The data's axis for each element of such a vector.
  Shape kept_;     ///< The data's axes that a window has.
  Shape window_axes_;
  Shape order_;  ///< The windows' axes: those of the indices, and then their own.
};

constexpr OpRow stablehlo_rows[] = {
    {"tflite.Dilate", 3, 3, "", dilate},
    {"tflite.ReduceWindow", 5, 5, "function", reduce_window},
    {"tflite.HloPad", 2, 2, "high interior low", hlo_pad},
    {"tflite.HloReduceWindow", 2, 2, "base_dilations combine dilations pads size strides", hlo_reduce_window},
    {"tflite.HloGather", 2, 2, "dropped_axes index_axis indexed_axes size window_axes",
     [](const Call& in) { return IndexedWindows(in).gathered(); }},
    {"tflite.HloScatter", 3, 3, "combine dropped_axes index_axis indexed_axes window_axes",
     [](const Call& in) { return IndexedWindows(in).scattered(); }},
};

}  // namespace

std::span<const OpRow> stablehlo_ops() { return stablehlo_rows; }

}  // namespace anygpu::detail
