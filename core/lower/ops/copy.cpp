// Ops that move elements without computing on them.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/arithmetic.hpp"
#include "lower/movement.hpp"
#include "lower/op_table.hpp"

namespace anygpu::detail {
namespace {

Outputs tile(const Call& in) {
  const Value& x = in[0];
  const Shape repeats = in.integers(1);
  if (std::ssize(repeats) != x.rank())
    fail<ModelError>("expected {} repeats, found {}", x.rank(), describe(repeats));
  Shape single;
  Shape repeated;
  Shape merged;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    single.insert(single.end(), {1, x.size(axis)});
    repeated.insert(repeated.end(), {repeats[axis], x.size(axis)});
    merged.push_back(element_count({repeats[axis], x.size(axis)}));
  }
  return reshape(broadcast_to(reshape(x, single), repeated), merged);
}

/// The element that position `at`, outside [0, size), takes its value from.
Index border_source(std::string_view mode, Index at, Index size) {
  if (mode == "edge" || size == 1) return std::clamp<Index>(at, 0, size - 1);
  const Index period = mode == "wrap" ? size : 2 * (size - 1);
  const Index phase = (at % period + period) % period;
  return phase < size ? phase : period - phase;
}

Value pad_axis(Value x, Index axis, Index before, Index after, std::string_view mode, const Value& fill) {
  const bool fits = std::min(before, after) >= -x.size(axis) && std::max(before, after) <= max_elements;
  const Index kept = fits ? x.size(axis) + std::min<Index>(before, 0) + std::min<Index>(after, 0) : -1;
  if (kept < 0 || (kept == 0 && mode != "constant" && std::max(before, after) > 0)) {
    fail<ModelError>("expected pads that fit the size {}, found {} and {}", x.size(axis), before, after);
  }
  x = slice(x, axis, std::max<Index>(-before, 0), kept);
  const auto border = [&](Index start, Index count) {
    Shape shape = x.shape();
    shape[axis] = std::max<Index>(count, 0);
    if (mode == "constant" || count <= 0) return broadcast_to(fill, shape);
    Shape sources = all_axes(count);
    for (Index& source : sources) source = border_source(mode, start + source, kept);
    return gather(x, x.builder->integers(sources), axis);
  };
  return concat({border(-before, before), x, border(kept, after)}, axis);
}

Outputs pad(const Call& in) {
  Value x = in[0];
  const Shape pads = in.has(1) ? in.integers(1) : in.required<Shape>("pads");
  const Shape axes = in.has(3) ? checked_axes(in.integers(3), x.rank()) : all_axes(x.rank());
  if (pads.size() != 2 * axes.size())
    fail<ModelError>("expected {} pads, found {}", 2 * axes.size(), describe(pads));
  const std::string_view mode = in.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Value fill = in.has(2) ? reshape(in[2], {}) : like(x, in.real("value", 0));
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = pad_axis(x, axes[i], pads[i], pads[i + axes.size()], mode, fill);
  return x;
}

Outputs trilu(const Call& in) {
  const Value& x = in[0];
  require_rank(x, 2, max_rank);
  const Value diagonal = iota(in.builder(), x.size(-1)) - unsqueeze(iota(in.builder(), x.size(-2)), 1);
  const Value edge = in.has(1) ? reshape(in[1], {}) : like(diagonal, 0);
  return where(in.flag("upper", true) ? diagonal < edge : edge < diagonal, like(x, 0), x);
}

Index block_size(const Call& in) {
  require_rank(in[0], 4, 4);
  const Index block = in.required<Index>("blocksize");
  if (block < 1 || block > 1 << 15) fail<ModelError>("expected a blocksize from 1 to 32768, found {}", block);
  return block;
}

Outputs depth_to_space(const Call& in) {
  const Index block = block_size(in);
  const Value& x = in[0];
  const auto [n, c, h, w] = std::tuple(x.size(0), x.size(1) / (block * block), x.size(2), x.size(3));
  const Value spread = in.choice("mode", {"DCR", "CRD"}) == "DCR"
                           ? permute(reshape(x, {n, block, block, c, h, w}), {0, 3, 4, 1, 5, 2})
                           : permute(reshape(x, {n, c, block, block, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(spread, {n, c, h * block, w * block});
}

Outputs space_to_depth(const Call& in) {
  const Index block = block_size(in);
  const Value& x = in[0];
  const auto [n, c, h, w] = std::tuple(x.size(0), x.size(1), x.size(2) / block, x.size(3) / block);
  return reshape(permute(reshape(x, {n, c, h, block, w, block}), {0, 3, 5, 1, 2, 4}),
                 {n, c * block * block, h, w});
}

constexpr OpRow rows[] = {
    {"Concat", 1, any_number, "axis",
     [](const Call& in) -> Outputs { return concat(in.inputs(), in.required<Index>("axis")); }},
    {"Gather", 2, 2, "axis",
     [](const Call& in) -> Outputs { return gather(in[0], in[1], in.integer("axis", 0)); }},
    {"Tile", 2, 2, "", tile},
    {"Pad", 1, 4, "mode pads value", pad},
    {"Trilu", 1, 2, "upper", trilu},
    {"DepthToSpace", 1, 1, "blocksize mode", depth_to_space},
    {"SpaceToDepth", 1, 1, "blocksize", space_to_depth},
};

}  // namespace

std::span<const OpRow> copy_ops() { return rows; }

}  // namespace anygpu::detail
