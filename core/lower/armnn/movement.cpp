// Layers that move elements. Arm NN gives their lists in the descriptor, and TFLite as inputs.
#include "lower/common/movement.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "lower/armnn/op_tables.hpp"
#include "lower/armnn/tables.hpp"
#include "lower/common/arithmetic.hpp"

namespace anygpu::detail {
namespace {

Shape counted(Shape list, std::string_view name, Index count) {
  if (std::ssize(list) != count)
    fail<ModelError>("expected {} numbers for '{}', found {}", count, name, describe(list));
  return list;
}

/// `count` numbers from an input, or else from the attribute of the same name.
Shape list_of(const Call& in, Input input, Index count) {
  return counted(in.list(input, input.name).value_or(Shape{}), input.name, count);
}

/// The same, for a list that is only ever an attribute.
Shape attribute_list(const Call& in, std::string_view name, Index count) {
  return counted(in.node().get(name, Shape{}), name, count);
}

Outputs permute_layer(const Call& in) {
  return requantized(
      in, permute(in[0], inverse_order(
                             checked_axes(attribute_list(in, "dim_mappings", in[0].rank()), in[0].rank()))));
}

/// TFLite requantises uint8 values through float32.
Value concat_part(const Call& in, Input input) {
  const Encoding from = in.encoding(input);
  const Encoding to = in.result();
  if (from.type != DataType::uint8 || !from.is_quantized() ||
      mean_the_same(from.quantization, to.quantization))
    return requantized(in, in[input], input);
  const float ratio = from.scale() * (1 / to.scale());
  const float bias = static_cast<float>(-from.zero_point()) * ratio;
  const auto mapped = [&](float quantized) { return quantized * ratio + bias; };
  const Value table =
      nearest_table(in.builder(), mapped, {from.type, {{1}}}, {to.type, {{1}, {to.zero_point()}}});
  return look_up(table, in[input], from.type);
}

/// Puts the parts in the order of their origins, which must tile the axis.
void order_by_origins(std::vector<Value>& parts, const Shape& origins, Index axis) {
  const Index rank = parts[0].rank();
  if (origins.size() != parts.size() * rank)
    fail<ModelError>("expected {} origins of {} axes, found {}", parts.size(), rank, describe(origins));
  Shape order = all_axes(std::ssize(parts));
  std::ranges::stable_sort(order, {}, [&](Index part) { return origins[part * rank + axis]; });
  std::vector<Value> sorted;
  Shape expected(rank);
  for (const Index part : order) {
    require_rank(parts[part], rank, rank);
    if (const Shape origin = slice_of(origins, part * rank, (part + 1) * rank); origin != expected) {
      fail<ModelError>("the inputs must lie side by side, so input {} must have the origin {}, but it has {}",
                       part, describe(expected), describe(origin));
    }
    expected[axis] += sorted.emplace_back(parts[part]).size(axis);
  }
  parts = std::move(sorted);
}

Outputs concat_layer(const Call& in) {
  std::vector<Value> parts = in.inputs();
  for (std::size_t input = 0; input < parts.size(); ++input) parts[input] = concat_part(in, input);
  if (parts[0].rank() == 0)
    std::ranges::transform(parts, parts.begin(), [](const Value& part) { return unsqueeze(part, 0); });
  const Index axis = checked_axis(in.integer("axis", 0), parts[0].rank());
  if (const Shape origins = in.node().get("origins", Shape{}); !origins.empty())
    order_by_origins(parts, origins, axis);
  return activated(in, concat(parts, axis));
}

Outputs stack(const Call& in) {
  std::vector<Value> parts = in.inputs();
  const Index axis = in.integer("axis", 0);
  for (std::size_t input = 0; input < parts.size(); ++input)
    parts[input] = unsqueeze(requantized(in, in[input], input), axis);
  return concat(parts, axis);
}

/// A size of -1 takes the rest.
Value box_of(Value x, const Shape& begin, const Shape& size) {
  const Shape shape = x.shape();
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (begin[axis] < 0 || begin[axis] > shape[axis] || size[axis] < -1 ||
        size[axis] > shape[axis] - begin[axis]) {
      fail<ModelError>("a slice of the size {} that begins at {} does not lie within the input {}",
                       describe(size), describe(begin), describe(shape));
    }
    x = slice(x, axis, begin[axis], size[axis] < 0 ? shape[axis] - begin[axis] : size[axis]);
  }
  return x;
}

Outputs slice_layer(const Call& in) {
  constexpr Input begin_input{1, "begin"};
  constexpr Input size_input{2, "size"};
  const Value& x = in[0];
  return requantized(in, box_of(x, list_of(in, begin_input, x.rank()), list_of(in, size_input, x.rank())));
}

Outputs splitter(const Call& in) {
  const Index rank = in[0].rank();
  std::vector<Value> views(in.node().outputs.size());
  const Shape begin = attribute_list(in, "begin", rank * std::ssize(views));
  const Shape size = attribute_list(in, "size", rank * std::ssize(views));
  for (Index i = 0; i < std::ssize(views); ++i) {
    views[i] = requantized(
        in,
        box_of(in[0], slice_of(begin, i * rank, (i + 1) * rank), slice_of(size, i * rank, (i + 1) * rank)), 0,
        i);
  }
  return views;
}

/// Python's slice, with empty bounds for the furthest ones.
Value python_slice(const Value& x, Index axis, std::optional<Index> begin, std::optional<Index> end,
                   Index step) {
  const Index size = x.size(axis);
  if (step == 0) fail<ModelError>("the stride for axis {} must not be 0", axis);
  step = std::clamp(step, -size - 1, size + 1);
  const auto [low, high] = step > 0 ? std::pair(Index{0}, size) : std::pair(Index{-1}, size - 1);
  const auto bound = [&, low = low, high = high](std::optional<Index> at, Index furthest) {
    return at ? std::clamp(*at < 0 ? *at + size : *at, low, high) : furthest;
  };
  const Index first = bound(begin, step > 0 ? low : high);
  const Index distance = (bound(end, step > 0 ? high : low) - first) * (step > 0 ? 1 : -1);
  return slice(x, axis, first, ceil_div(std::max<Index>(distance, 0), std::abs(step)), step);
}

Outputs strided_slice(const Call& in) {
  constexpr Input x_input{0, "input"};
  constexpr Input begin_input{1, "begin"};
  constexpr Input end_input{2, "end"};
  constexpr Input stride_input{3, "stride"};
  const Shape begin = in.list(begin_input, "begin").value_or(Shape{});
  const Index count = std::ssize(begin);
  const Shape end = in.has(end_input) && in[end_input].count() == count ? in.positions(end_input)
                                                                        : list_of(in, end_input, count);
  const Shape strides = list_of(in, stride_input, count);
  const auto has = [&](std::string_view mask, Index entry) {
    return entry < 32 && (in.integer(mask, 0) >> entry & 1) != 0;
  };
  const auto bound = [&](std::string_view mask, Index entry, Index at) {
    return has(mask, entry) ? std::nullopt : std::optional(at);
  };
  const Shape entries = all_axes(count);
  const Index ellipses =
      std::ranges::count_if(entries, [&](Index entry) { return has("ellipsis_mask", entry); });
  const Index named = std::ranges::count_if(
      entries, [&](Index entry) { return !has("ellipsis_mask", entry) && !has("new_axis_mask", entry); });
  if (ellipses > 1) fail<ModelError>("'ellipsis_mask' marks {} ellipses, but only one is allowed", ellipses);
  if (named > in[x_input].rank()) {
    fail<ModelError>("the slice has {} ranges, but the input has only {} axes", named, in[x_input].rank());
  }

  Value x = in[x_input];
  Index axis = 0;
  for (const Index entry : entries) {
    if (has("ellipsis_mask", entry)) {
      axis += in[x_input].rank() - named;
    } else if (has("new_axis_mask", entry)) {
      x = unsqueeze(x, axis++);
    } else if (has("shrink_axis_mask", entry)) {
      x = squeeze(
          slice(x, axis, checked_axis(bound("begin_mask", entry, begin[entry]).value_or(0), x.size(axis)), 1),
          {axis});
    } else {
      const Index last = in.flag("end_is_size") ? begin[entry] + end[entry] : end[entry];
      x = python_slice(x, axis++, bound("begin_mask", entry, begin[entry]), bound("end_mask", entry, last),
                       strides[entry]);
    }
  }
  return requantized(in, x);
}

Shape borders_of(const Call& in, Input input, Index axes) {
  Shape borders = list_of(in, input, 2 * axes);
  if (axes > 0 && std::ranges::min(borders) < 0)
    fail<ModelError>("'{}' must not hold negative sizes, but it is {}", input.name, describe(borders));
  return borders;
}

/// Reflects, repeating the edge.
Value mirrored(const Value& x, Index axis, Index before, Index after) {
  const Index size = x.size(axis);
  if (std::max(before, after) > size)
    fail<ModelError>("cannot mirror an axis of size {} by {} and {}: neither pad may exceed the size", size,
                     before, after);
  return concat({slice(x, axis, before - 1, before, -1), x, slice(x, axis, size - 1, after, -1)}, axis);
}

Outputs pad(const Call& in) {
  constexpr Input x_input{0, "input"};
  constexpr Input pads_input{1, "pad_list"};
  constexpr Input fill_input{2, "constant_values"};
  Value x = in[x_input];
  const Shape borders = borders_of(in, pads_input, x.rank());
  const auto* stated = in.node().find<float>("pad_value");
  const Value fill = in.has(fill_input) ? reshape(in[fill_input], {})
                     : stated           ? cast(in.builder().scalar(*stated, DataType::float32), x.type)
                                        : zero_of(in, x_input);
  if (stated && in.encoding(x_input).is_quantized() && in.builder().elements<float>(fill)[0] != *stated) {
    fail<ModelError>("the pad value of a quantised tensor is stored as it is, and {} cannot hold {}",
                     name_of(x.type), *stated);
  }
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = std::pair(borders[2 * axis], borders[2 * axis + 1]);
    x = in.flag("repeat_edge")
            ? mirrored(x, axis, before, after)
            : pad_axis(x, axis, before, after, in.node().find<Index>("repeat_edge") ? "reflect" : "constant",
                       fill);
  }
  return requantized(in, x);
}

/// TFLite also moves blocks of a tensor [N, H, C], which is an image one pixel wide.
struct Blocks {
  static constexpr Input block_input{1, "block"};
  static constexpr Input borders_input{2, "borders"};

  explicit Blocks(const Call& in)
      : is_line(in[0].rank() == 3 && in.has(block_input)),
        x(channels_last(in, is_line ? unsqueeze(in[0], 2) : in[0])),
        sizes(list_of(in, block_input, is_line ? 1 : 2)),
        borders(borders_of(in, borders_input, is_line ? 1 : 2)) {
    sizes.resize(2, 1);
    borders.resize(4);
    if (std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > 1 << 15)
      fail<ModelError>("block sizes must be from 1 to 32768, but they are {}", describe(sizes));
  }

  Value finished(const Call& in, const Value& y) const {
    return requantized(in, is_line ? squeeze(y, {2}) : in_own_layout(in, y));
  }

  bool is_line;
  Value x;
  Shape sizes;
  Shape borders;
};

Outputs space_to_batch(const Call& in) {
  const Blocks blocks(in);
  Value x = blocks.x;
  for (Index i = 0; i < 2; ++i)
    x = pad_axis(x, 1 + i, blocks.borders[2 * i], blocks.borders[2 * i + 1], "constant", zero_of(in, 0));
  const auto [n, down, across, c] = std::tuple(x.size(0), blocks.sizes[0], blocks.sizes[1], x.size(3));
  const auto [h, w] = std::pair(x.size(1) / down, x.size(2) / across);
  return blocks.finished(in, reshape(permute(reshape(x, {n, h, down, w, across, c}), {2, 4, 0, 1, 3, 5}),
                                     {down * across * n, h, w, c}));
}

Outputs batch_to_space(const Call& in) {
  const Blocks blocks(in);
  const Value& x = blocks.x;
  const auto [down, across] = std::pair(blocks.sizes[0], blocks.sizes[1]);
  const auto [n, h, w, c] = std::tuple(x.size(0) / (down * across), x.size(1), x.size(2), x.size(3));
  Value y = reshape(permute(reshape(x, {down, across, n, h, w, c}), {2, 3, 0, 4, 1, 5}),
                    {n, h * down, w * across, c});
  for (Index i = 0; i < 2; ++i)
    y = pad_axis(y, 1 + i, -blocks.borders[2 * i], -blocks.borders[2 * i + 1], "constant", like(y, 0));
  return blocks.finished(in, y);
}

template <bool to_depth>
Outputs depth_move(const Call& in) {
  const Value x = channels_last(in, in[0]);
  const Index b = in.integer("block_size", 1);
  if (b < 1 || b > 1 << 15) fail<ModelError>("'block_size' must be from 1 to 32768, but it is {}", b);
  const auto [n, h, w, c] = std::tuple(x.size(0), x.size(1), x.size(2), x.size(3));
  const Value moved =
      permute(reshape(x, to_depth ? Shape{n, h / b, b, w / b, b, c} : Shape{n, h, w, b, b, c / (b * b)}),
              {0, 1, 3, 2, 4, 5});
  return requantized(in, in_own_layout(in, reshape(moved, to_depth ? Shape{n, h / b, w / b, c * b * b}
                                                                   : Shape{n, h * b, w * b, c / (b * b)})));
}

constexpr OpRow movement_rows[] = {
    {"armnn.Permute", 1, 1, "dim_mappings", permute_layer},
    {"armnn.Reshape", 1, 1, "target_shape",
     [](const Call& in) -> Outputs {
       return requantized(in, reshape(in[0], in.required<Shape>("target_shape")));
     }},
    {"armnn.Concat", 1, any_number, "activation axis origins", concat_layer},
    {"armnn.Stack", 1, any_number, "axis", stack},
    {"armnn.Slice", 1, 3, "begin size", slice_layer},
    {"armnn.Splitter", 1, 1, "begin size", splitter},
    {"armnn.StridedSlice", 1, 4,
     "begin begin_mask ellipsis_mask end end_is_size end_mask new_axis_mask shrink_axis_mask stride",
     strided_slice},
    {"armnn.Pad", 1, 3, "pad_list pad_value repeat_edge", pad},
    {"armnn.SpaceToBatchNd", 1, 3, "block borders channels_first", space_to_batch},
    {"armnn.BatchToSpaceNd", 1, 3, "block borders channels_first", batch_to_space},
    {"armnn.SpaceToDepth", 1, 1, "block_size channels_first", depth_move<true>},
    {"armnn.DepthToSpace", 1, 1, "block_size channels_first", depth_move<false>},
};

}  // namespace

std::span<const OpRow> movement_layers() { return movement_rows; }

}  // namespace anygpu::detail
