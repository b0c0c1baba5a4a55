// Ops that move elements without computing on them.

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

Outputs tile(const Call& in) {
  constexpr Input repeats_input{1, "repeats"};
  const Value& x = in[0];
  const Shape repeats = in.integers(repeats_input);
  if (std::ssize(repeats) != x.rank())
    fail<ModelError>("expected {} repeats, one for each axis, found {}", x.rank(), describe(repeats));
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

Outputs pad(const Call& in) {
  constexpr Input pads_input{1, "pads"};
  constexpr Input constant_value_input{2, "constant_value"};
  constexpr Input axes_input{3, "axes"};
  Value x = in[0];
  const Shape pads = in.has(pads_input) ? in.integers(pads_input) : in.required<Shape>("pads");
  const Shape axes =
      in.has(axes_input) ? checked_axes(in.integers(axes_input), x.rank()) : all_axes(x.rank());
  if (pads.size() != 2 * axes.size())
    fail<ModelError>("expected {} pads, two for each axis, found {}", 2 * axes.size(), describe(pads));
  const std::string_view mode = in.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const Value fill =
      in.has(constant_value_input) ? reshape(in[constant_value_input], {}) : like(x, in.real("value", 0));
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = pad_axis(x, axes[i], pads[i], pads[i + axes.size()], mode, fill);
  return x;
}

Outputs center_crop_pad(const Call& in) {
  Value x = in[0];
  const Shape sizes = in.integers({1, "shape"});
  const Shape axes = checked_axes(in.node().get("axes", all_axes(x.rank())), x.rank());
  if (sizes.size() != axes.size())
    fail<ModelError>("expected {} sizes, one for each axis, found {}", axes.size(), describe(sizes));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index growth = sizes[i] - x.size(axes[i]);
    x = pad_axis(x, axes[i], growth / 2, growth - growth / 2, "constant", like(x, 0));
  }
  return x;
}

Outputs trilu(const Call& in) {
  constexpr Input k_input{1, "k"};
  const Value& x = in[0];
  require_rank(x, 2, max_rank);
  const Value diagonal = iota(in.builder(), x.size(-1)) - iota(in.builder(), x.size(-2), 1);
  const Value edge = in.has(k_input) ? cast(clamp(reshape(in[k_input], {}), -0x1p30, 0x1p30), DataType::int32)
                                     : like(diagonal, 0);
  return where(in.flag("upper", true) ? diagonal < edge : edge < diagonal, like(x, 0), x);
}

Outputs eye_like(const Call& in) {
  require_rank(in[0], 2, 2);
  const Value diagonal = iota(in.builder(), in[0].size(1)) - iota(in.builder(), in[0].size(0), 1);
  return cast(equal(diagonal, like(diagonal, static_cast<double>(in.integer("k", 0)))),
              in.type("dtype", in[0].type));
}

Index block_size(const Call& in) {
  require_rank(in[0], 4, 4);
  const Index block = in.required<Index>("blocksize");
  if (block < 1 || block > 1 << 15)
    fail<ModelError>("'blocksize' must be from 1 to 32768, but it is {}", block);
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
  const Shape order =
      in.choice("mode", {"DCR", "CRD"}) == "DCR" ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4};
  return reshape(permute(reshape(x, {n, c, h, block, w, block}), order), {n, c * block * block, h, w});
}

constexpr OpRow copy_rows[] = {
    {"Concat", 1, any_number, "axis",
     [](const Call& in) -> Outputs { return concat(in.inputs(), in.required<Index>("axis")); }},
    {"Gather", 2, 2, "axis",
     [](const Call& in) -> Outputs { return gather(in[0], in[1], in.integer("axis", 0)); }},
    {"Tile", 2, 2, "", tile},
    {"Pad", 1, 4, "mode pads value", pad},
    {"CenterCropPad", 2, 2, "axes", center_crop_pad},
    {"Trilu", 1, 2, "upper", trilu},
    {"EyeLike", 1, 1, "dtype k", eye_like},
    {"DepthToSpace", 1, 1, "blocksize mode", depth_to_space},
    {"SpaceToDepth", 1, 1, "blocksize mode", space_to_depth},
};

}  // namespace

std::span<const OpRow> copy_ops() { return copy_rows; }

}  // namespace anygpu::detail
