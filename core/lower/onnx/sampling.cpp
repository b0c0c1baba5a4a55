// Ops that read an image at coordinates which are themselves a tensor.
#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/convolution.hpp"
#include "lower/common/indexing.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/pauses.hpp"
#include "lower/common/resampling.hpp"
#include "lower/onnx/op_tables.hpp"
#include "lower/onnx/window.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

Value counting(const Value& like_this, Index count, Index trailing_axes = 0) {
  return cast(iota(*like_this.builder, count, trailing_axes), like_this.type);
}

Value reflected(const Value& at, double low, double high) {
  if (high <= low) return broadcast_to(like(at, low), at.shape());
  const double span = high - low;
  return high - abs(apply(Fn::fmod, {abs(at - low), like(at, 2 * span)}) - span);
}

Value cubic_weight(const Value& distance) {
  constexpr double a = -0.75;
  const Value inner = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  return where(distance > 1, (((distance - 5) * distance + 8) * distance - 4) * a, inner);
}

/// `grid` runs from -1 to 1 over an axis of the image.
AxisTaps grid_taps(const Call& in, std::string_view mode, const Value& grid, Index length) {
  const std::string_view padding = in.choice("padding_mode", {"zeros", "border", "reflection"});
  const auto size = static_cast<double>(length);
  const double margin = in.flag("align_corners") ? 0 : 0.5;
  const auto padded = [&](const Value& at) {
    if (padding == "zeros") return at;
    return clamp(padding == "border" ? at : reflected(at, -margin, size - 1 + margin), 0, size - 1);
  };
  const Value source = margin == 0 ? (grid + 1) / 2 * (size - 1) : ((grid + 1) * size - 1) / 2;
  if (mode.ends_with("linear")) return linear_taps(padded(source), length);
  const auto if_inside = [&](const Value& at) {
    return cast(where((at > -1) & (at < size), at, like(at, -1)), int32);
  };
  const Value centre = unsqueeze(source, -1);
  if (mode == "nearest") return {if_inside(round(padded(centre))), reshape(like(grid, 1), {1})};
  const Value at = floor(centre) + (counting(grid, 4) - 1);
  return {if_inside(padded(at)), cubic_weight(abs(at - centre))};
}

Outputs grid_sample(const Call& in) {
  const Value& x = in[0];
  const Value& grid = in[1];
  require_rank(x, 3, 5);
  const Index axes = x.rank() - 2;
  if (grid.rank() != x.rank() || grid.size(0) != x.size(0) || grid.size(-1) != axes ||
      x.layout.axes(2, x.rank()).count() == 0) {
    fail<ModelError>(
        "cannot sample the image {} with the grid {}: the image must have pixels, and the grid must have "
        "its rank, its batch size and one coordinate for each spatial axis",
        describe(x.shape()), describe(grid.shape()));
  }
  const std::string_view mode = in.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  std::vector<AxisTaps> taps;
  for (Index axis = 0; axis < axes; ++axis) {
    const Value coordinate = squeeze(slice(grid, -1, axes - 1 - axis, 1), {axes + 1});
    taps.push_back(grid_taps(in, mode, cast(coordinate, weighing_type(grid)), x.size(2 + axis)));
  }
  const Value images = move_axis(mode == "nearest" ? x : cast(x, weighing_type(x)), 1, -1);
  return move_axis(as_pixels(sample(images, iota(in.builder(), x.size(0), axes), taps), x.type), -1, 1);
}

Outputs affine_grid(const Call& in) {
  const Value& theta = in[0];
  const Shape size = in.integers({1, "size"});
  const Index axes = std::ssize(size) - 2;
  if ((axes != 2 && axes != 3) || theta.shape() != Shape{size[0], axes, axes + 1}) {
    fail<ModelError>(
        "expected 'theta' to be [N, 2, 3] for a 'size' of 4 numbers or [N, 3, 4] for one of 5, found {} and "
        "{}",
        describe(theta.shape()), describe(size));
  }
  const auto column = [&](Index which) {
    return reshape(slice(theta, 2, which, 1), joined(joined({size[0]}, Shape(axes, 1)), {axes}));
  };
  Value grid = column(axes);
  for (Index axis = 0; axis < axes; ++axis) {
    const auto length = static_cast<double>(size[2 + axis]);
    const Value pixel = counting(theta, size[2 + axis], axes - axis);
    const Value at =
        in.flag("align_corners") ? pixel * (2 / std::max(length - 1, 1.0)) - 1 : (pixel * 2 + 1) / length - 1;
    grid = grid + at * column(axes - 1 - axis);
  }
  return row_major(grid);
}

Outputs deform_conv(const Call& in) {
  constexpr Input offsets_input{2, "offset"};
  constexpr Input bias_input{3, "B"};
  constexpr Input mask_input{4, "mask"};
  const Value& x = in[0];
  const Value& weights = in[1];
  require_float(x);
  WindowRule rule = window_rule(in);
  const Geometry geometry = convolution_geometry(rule, x.shape(), weights.shape());
  const Index axes = x.rank() - 2;
  const Index taps = geometry.window.taps();
  const Index sets = in.integer("offset_group", 1);
  if (sets < 1 || x.size(1) % sets != 0)
    fail<ModelError>("'offset_group' is {}, which does not divide the {} channels", sets, x.size(1));
  const Shape spatial = slice_of(geometry.output_shape(), 3 - axes, 3);
  const Index pixels = element_count(spatial);
  // As [batch, pixel, tap, set, parts].
  const auto by_point = [&](Input input, Index parts) {
    if (const Shape expected = joined({x.size(0), sets * taps * parts}, spatial);
        in[input].shape() != expected)
      fail<ModelError>("expected the shape {} for {}, found {}", describe(expected), input.label(),
                       describe(in[input].shape()));
    return permute(reshape(cast(in[input], weighing_type(x)), {x.size(0), sets, taps, parts, pixels}),
                   {0, 4, 2, 1, 3});
  };
  const Value offsets = by_point(offsets_input, axes);
  const Value pixel_at = coordinates(iota(in.builder(), pixels), spatial);
  const Value tap_at = coordinates(iota(in.builder(), taps), rule.size);
  std::vector<AxisTaps> around;
  for (Index axis = 0; axis < axes; ++axis) {
    const auto of = [&](const Window::Triple& values) {
      return static_cast<double>(values[3 - axes + axis]);
    };
    const Value regular = reshape(slice(pixel_at, 0, axis, 1), {pixels, 1, 1}) * of(geometry.window.stride) -
                          of(geometry.window.pad) +
                          reshape(slice(tap_at, 0, axis, 1), {taps, 1}) * of(geometry.window.dilation);
    around.push_back(linear_taps(cast(regular, offsets.type) + squeeze(slice(offsets, 4, axis, 1), {4}),
                                 x.size(2 + axis)));
  }
  if (in.has(mask_input)) around[0].weights = around[0].weights * by_point(mask_input, 1);

  const Value images =
      reshape(x, joined({x.size(0) * sets, x.size(1) / sets}, slice_of(x.shape(), 2, x.rank())));
  const Value image = reshape(iota(in.builder(), x.size(0) * sets), {x.size(0), 1, 1, sets});
  const Index rows = x.size(0) * pixels;
  const Index groups = rule.groups;
  const Value samples =
      reshape(sample(move_axis(images, 1, -1), image, around), {rows, taps, groups, weights.size(1)});
  const Value filters = reshape(weights, {groups, weights.size(0) / groups, weights.size(1), taps});
  const Index depth = taps * weights.size(1);
  const Value sums = matmul(reshape(move_axis(samples, 2, 0), {groups, rows, depth}),
                            reshape(permute(filters, {0, 3, 2, 1}), {groups, depth, filters.size(1)}));
  const Value y = move_axis(
      reshape(move_axis(sums, 0, 1), joined(joined({x.size(0)}, spatial), {weights.size(0)})), -1, 1);
  return in.has(bias_input) ? y + per_channel(in[bias_input], y) : y;
}

/// One of the numbers of each region, as [regions, 1].
Value region_number(const Call& in, Index columns, Index which) {
  const Value& regions = in[1];
  require_rank(in[0], 4, 4);
  require_float(in[0]);
  if (regions.rank() != 2 || regions.size(1) != columns)
    fail<ModelError>("expected {} numbers for each region, found the shape {}", columns,
                     describe(regions.shape()));
  return cast(slice(regions, 1, which, 1), weighing_type(in[0]));
}

/// Pauses to learn the largest of some counts. It is rounded up to a power of two, so that plans are shared.
Index room_for_taps(const Value& down, const Value& across) {
  constexpr Index most = 4096;
  const Value counts = concat({reshape(down, {down.count()}), reshape(across, {across.count()})}, 0);
  const Value largest = at_least(reduce(Fn::max, where(is_nan(counts), like(counts, 0), counts), {0}), 1);
  const Index room = read_back(cast(apply(Fn::binade, {cast(largest * 2 - 1, float32)}), int32)).number;
  if (room > most)
    fail<UnsupportedError>("a region is too large: each of its bins may span at most {} pixels", most);
  return room;
}

/// Taps of [regions, bins, taps] for each axis give [regions, channels, bins down, bins across].
Value pooled_regions(const Value& x, const Value& image, const AxisTaps& down, const AxisTaps& across,
                     Fn combine) {
  const auto spread = [](const AxisTaps& taps, Index axis) {
    return AxisTaps{unsqueeze(taps.positions, axis),
                    unsqueeze(broadcast_to(taps.weights, taps.positions.shape()), axis)};
  };
  const Value which = reshape(checked_indices(image, x.size(0)), {down.positions.size(0), 1, 1});
  return move_axis(sample(move_axis(x, 1, -1), which, {spread(down, 2), spread(across, 1)}, combine), -1, 1);
}

Index bin_count(Index count) {
  if (count < 1) fail<ModelError>("the output must have at least one bin along each axis, not {}", count);
  return count;
}

/// One axis of RoiAlign. Its values are [regions, 1].
class AlignedBins {
 public:
  AlignedBins(const Call& in, Index axis)
      : size_(in[0].rank() == 4 ? in[0].size(2 + axis) : 0),
        count_(bin_count(in.integer(axis == 0 ? "output_height" : "output_width", 1))) {
    constexpr std::string_view mode = "coordinate_transformation_mode";
    const bool is_centred = in.node().find<std::string>(mode)
                                ? in.choice(mode, {"half_pixel", "output_half_pixel"}) == "half_pixel"
                                : in.node().opset >= 16;
    const auto edge = [&](Index first) {
      return region_number(in, 4, first + 1 - axis) * in.real("spatial_scale", 1) - (is_centred ? 0.5 : 0);
    };
    start_ = edge(0);
    const Value length = edge(2) - start_;
    width_ = (is_centred ? length : at_least(length, 1)) / static_cast<double>(count_);
    const Index ratio = in.integer("sampling_ratio", 0);
    samples_ = ratio > 0 ? broadcast_to(like(width_, static_cast<double>(ratio)), width_.shape())
                         : apply(Fn::ceil, {width_});
  }

  const Value& samples() const { return samples_; }

  /// A sample that lies more than a pixel outside the image counts as 0.
  AxisTaps taps(Index room, bool averages) const {
    const auto last = static_cast<double>(size_ - 1);
    const Value samples = unsqueeze(samples_, -1);
    const Value number = counting(start_, room);
    const Value at = unsqueeze(start_ + counting(start_, count_) * width_, -1) +
                     (number + 0.5) * unsqueeze(width_, -1) / samples;
    const Value inside = clamp(at, 0, last);
    const Value low = floor(inside);
    const Value is_near = logical_not((at < -1) | (at > last + 1));
    const Value counts = averages ? is_near & (number < samples) : number < samples;
    const auto position = [&](const Value& pixel) {
      return cast(where(counts, pixel, like(pixel, -1)), int32);
    };
    const auto weight = [&](const Value& share) {
      return averages ? share / samples : where(is_near, share, like(share, 0));
    };
    return {concat({position(low), position(at_most(low + 1, last))}, -1),
            concat({weight(1 - (inside - low)), weight(inside - low)}, -1)};
  }

 private:
  Index size_;
  Index count_;
  Value start_;
  Value width_;
  Value samples_;
};

Outputs roi_align(const Call& in) {
  const AlignedBins down(in, 0);
  const AlignedBins across(in, 1);
  const Index ratio = in.integer("sampling_ratio", 0);
  const Index room = ratio > 0 ? ratio : room_for_taps(down.samples(), across.samples());
  const bool averages = in.choice("mode", {"avg", "max"}) == "avg";
  const Value y = pooled_regions(in[0], in[{2, "batch_indices"}], down.taps(room, averages),
                                 across.taps(room, averages), averages ? Fn::add : Fn::max);
  if (averages) return y;
  return where(reshape((down.samples() > 0) & (across.samples() > 0), {y.size(0), 1, 1, 1}), y, like(y, 0));
}

Outputs max_roi_pool(const Call& in) {
  const Shape bins = checked_list("sizes in 'pooled_shape'", in.required<Shape>("pooled_shape"), 2, 1);
  // The first pixel of each bin and how many it has, as [regions, bins].
  const auto spans = [&](Index axis) {
    const auto edge = [&](Index first) {
      return round_ties_away(region_number(in, 5, first + 1 - axis) * in.real("spatial_scale", 1));
    };
    const Value start = edge(1);
    const Value width = at_least(edge(3) - start + 1, 1) / static_cast<double>(bins[axis]);
    const Value bin = counting(start, bins[axis]);
    const auto within = [&](const Value& at) {
      return clamp(at + start, 0, static_cast<double>(in[0].size(2 + axis)));
    };
    const Value first = within(floor(bin * width));
    return std::pair(first, within(apply(Fn::ceil, {(bin + 1) * width})) - first);
  };
  const auto [top, height] = spans(0);
  const auto [left, width] = spans(1);
  const Value number = counting(top, room_for_taps(height, width));
  const auto taps = [&](const Value& first, const Value& count) {
    return AxisTaps{
        cast(where(number < unsqueeze(count, -1), unsqueeze(first, -1) + number, like(number, -1)), int32),
        like(number, 1)};
  };
  const Value y = pooled_regions(in[0], cast(region_number(in, 5, 0), int32), taps(top, height),
                                 taps(left, width), Fn::max);
  const Value has_pixels = unsqueeze(height > 0, -1) & unsqueeze(width > 0, -2);
  return where(unsqueeze(has_pixels, 1), y, like(y, 0));
}

constexpr OpRow sampling_rows[] = {
    {"GridSample", 2, 2, "align_corners mode padding_mode", grid_sample},
    {"AffineGrid", 2, 2, "align_corners", affine_grid},
    {"DeformConv", 3, 5, "dilations group kernel_shape offset_group pads strides", deform_conv},
    {"RoiAlign", 3, 3,
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
     roi_align},
    {"MaxRoiPool", 2, 2, "pooled_shape spatial_scale", max_roi_pool},
};

}  // namespace

std::span<const OpRow> sampling_ops() { return sampling_rows; }

}  // namespace anygpu::detail
