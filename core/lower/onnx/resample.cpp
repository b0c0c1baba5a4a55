// Resize and GridSample: gathers of the neighbouring pixels, and their weighted sums.
#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "lower/common/algebra.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/resampling.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

/// The type that weighted sums are taken in.
DataType weighing_type(const Value& x) { return x.type == float64 ? float64 : float32; }

/// The early form has no roi, and always maps coordinates as "asymmetric" does.
bool is_old_resize(const Call& in) { return in.node().opset < 11 || in.node().kind == "Upsample"; }

std::vector<ResizeAxis> axes_from_sizes(const Call& in, const Shape& inputs, const Shape& sizes) {
  const std::string_view policy =
      in.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<ResizeAxis> axes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto size = static_cast<double>(sizes[i]);
    axes.push_back(
        {inputs[i], sizes[i], inputs[i] == sizes[i] ? 1 : size / static_cast<double>(inputs[i]), size});
  }
  if (policy == "stretch") return axes;
  const auto [least, most] = std::ranges::minmax(axes, {}, &ResizeAxis::scale);
  for (ResizeAxis& axis : axes) {
    axis.scale = policy == "not_larger" ? least.scale : most.scale;
    axis.exact_output = axis.scale * static_cast<double>(axis.input);
    axis.output = saturating_cast<Index>(axis.exact_output + 0.5);
  }
  return axes;
}

std::vector<ResizeAxis> resize_axes(const Call& in, const Shape& inputs) {
  constexpr Input roi_input{1, "roi"};
  constexpr Input sizes_input{3, "sizes"};
  const auto given = [&](Input input) { return in.has(input) && in[input].count() > 0; };
  const auto numbers = [&](Input input) { return in.builder().elements<double>(in.known(input)); };
  const Input scales_input{is_old_resize(in) ? 1U : 2U, "scales"};
  const auto stated = in.node().get<std::vector<float>>("scales", {});
  const std::vector<double> scales =
      given(scales_input) ? numbers(scales_input) : std::vector<double>(stated.begin(), stated.end());
  const Shape sizes = given(sizes_input) ? in.integers(sizes_input) : Shape{};
  if (scales.size() + sizes.size() != inputs.size() || scales.empty() == sizes.empty()) {
    fail<ModelError>("expected either {0} 'scales' or {0} 'sizes', found {1} scales and {2} sizes",
                     inputs.size(), scales.size(), sizes.size());
  }
  std::vector<ResizeAxis> axes =
      sizes.empty() ? std::vector<ResizeAxis>() : axes_from_sizes(in, inputs, sizes);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    // In float32, as the scale is: 10 * 0.7 is 7 there.
    const double exact = static_cast<float>(scales[i] * static_cast<double>(inputs[i]));
    axes.push_back({inputs[i], saturating_cast<Index>(exact), scales[i], exact});
  }
  const bool crops =
      in.node().get<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize" &&
      given(roi_input);
  const std::vector<double> crop = crops ? numbers(roi_input) : std::vector<double>();
  if (crops && crop.size() != 2 * axes.size())
    fail<ModelError>("expected {} numbers in 'roi', a start and an end for each axis, found {}",
                     2 * axes.size(), crop.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    ResizeAxis& axis = axes[i];
    if (crops) std::tie(axis.crop_start, axis.crop_end) = std::pair(crop[i], crop[axes.size() + i]);
    if (axis.output < 0 || axis.output > 1 << 26 || (axis.output > 0 && axis.input == 0)) {
      fail<ModelError>(
          "cannot resize an axis from {} to {}: the new size must be from 0 to 2^26, and an empty axis "
          "cannot grow",
          axis.input, axis.output);
    }
  }
  return axes;
}

Outputs resize(const Call& in) {
  ResizeRule rule{in.choice("mode", {"nearest", "linear", "cubic", "bilinear"}),
                  in.choice("coordinate_transformation_mode",
                            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                             "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
                  in.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
                  in.real("cubic_coeff_a", -0.75F),
                  in.flag("antialias"),
                  in.flag("exclude_outside")};
  const bool is_old = is_old_resize(in);
  if (is_old) rule.transform = "asymmetric";
  const Shape chosen = checked_axes(in.node().get("axes", all_axes(in[0].rank())), in[0].rank());
  const std::vector<ResizeAxis> axes = resize_axes(in, in[0].layout.permuted(chosen).shape);

  Value x = rule.mode == "nearest" ? in[0] : cast(in[0], weighing_type(in[0]));
  Value outside = in.builder().scalar(0, boolean);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const ResizeAxis& axis = axes[i];
    if (axis.output == 0) x = slice(x, chosen[i], 0, 0);
    if (axis.output == 0 || (axis.scale == 1 && axis.crop_start == 0 && axis.crop_end == 1)) continue;
    if (is_old) rule.rounding = axis.scale < 1 ? "ceil" : "floor";
    const ResizeTaps taps = resize_taps(rule, axis);
    x = resample_axis(x, chosen[i], taps);
    const Shape line = joined({axis.output}, Shape(x.rank() - 1 - chosen[i], 1));
    if (std::ranges::count(taps.outside, 1) > 0)
      outside = outside | cast(in.builder().constant(make_constant(line, taps.outside)), boolean);
  }
  if (outside.rank() > 0) x = where(outside, like(x, in.real("extrapolation_value", 0)), x);
  return cast(x.type != in[0].type && !is_float(in[0].type) ? round(x) : x, in[0].type);
}

Value reflected(const Value& at, double low, double high) {
  if (high <= low) return like(at, low);
  const double span = high - low;
  return high - abs(apply(Fn::fmod, {abs(at - low), like(at, 2 * span)}) - span);
}

Value cubic_weight(const Value& distance) {
  constexpr double a = -0.75;
  const Value inner = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  return where(distance > 1, (((distance - 5) * distance + 8) * distance - 4) * a, inner);
}

struct GridTaps {
  Value positions;  ///< Whole numbers, within the image.
  Value weights;
  Value inside;
};

/// The taps along one axis of the image, as a new axis of the grid with `trailing` more after it.
GridTaps grid_taps(const Call& in, const Value& grid, double size, Index trailing) {
  const std::string_view mode = in.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = in.choice("padding_mode", {"zeros", "border", "reflection"});
  const double margin = in.flag("align_corners") ? 0 : 0.5;
  const auto padded = [&](const Value& at) {
    if (padding == "zeros") return at;
    return clamp(padding == "border" ? at : reflected(at, -margin, size - 1 + margin), 0, size - 1);
  };
  const Value unpadded = margin == 0 ? (grid + 1) / 2 * (size - 1) : ((grid + 1) * size - 1) / 2;
  const bool cubic = mode.ends_with("cubic");
  const Value source = cubic ? unpadded : padded(unpadded);

  const Value offsets = cast(iota(in.builder(), mode == "nearest" ? 1 : cubic ? 4 : 2, trailing), grid.type);
  const Value at = mode == "nearest" ? round(source) : floor(source) + (offsets - (cubic ? 1 : 0));
  const Value weights = mode == "nearest" ? like(at, 1)
                        : cubic           ? cubic_weight(abs(at - source))
                                          : 1 - abs(at - source);
  const Value position = cubic ? padded(at) : at;
  return {clamp(position, 0, size - 1), weights, (position > -1) & (position < size)};
}

Outputs grid_sample(const Call& in) {
  const Value& x = in[0];
  const Value& grid = in[1];
  require_rank(x, 3, 5);
  const Index axes = x.rank() - 2;
  const Index pixels = x.layout.axes(2, x.rank()).count();
  if (grid.rank() != x.rank() || grid.size(0) != x.size(0) || grid.size(-1) != axes || pixels == 0) {
    fail<ModelError>(
        "cannot sample the image {} with the grid {}: the image must have pixels, and the grid must have "
        "its rank, its batch size and one coordinate for each spatial axis",
        describe(x.shape()), describe(grid.shape()));
  }
  const Shape points = slice_of(grid.shape(), 0, axes + 1);
  const Shape flat = joined({x.size(0), grid.layout.axes(1, -1).count()}, Shape(axes, 1));

  Value position = iota(in.builder(), x.size(0), axes + 1);
  Value weight = in.builder().scalar(1, weighing_type(x));
  Value inside = in.builder().scalar(1, boolean);
  for (Index axis = 0; axis < axes; ++axis) {
    const auto size = static_cast<double>(x.size(2 + axis));
    const Value coordinate = cast(reshape(slice(grid, -1, axes - 1 - axis, 1), flat), weighing_type(grid));
    const GridTaps taps = grid_taps(in, coordinate, size, axes - 1 - axis);
    position = position * size + cast(taps.positions, int32);
    weight = weight * cast(taps.weights, weight.type);
    inside = inside & taps.inside;
  }
  const Value samples = gather(reshape(move_axis(x, 1, -1), {x.size(0) * pixels, x.size(1)}), position, 0);
  const Value terms = weight.rank() == 0 ? samples : cast(samples, weight.type) * unsqueeze(weight, -1);
  const Value sums = reduce(Fn::add, where(unsqueeze(inside, -1), terms, like(terms, 0)),
                            slice_of(all_axes(axes + 2), 2, axes + 2));
  return move_axis(cast(reshape(sums, joined(points, {x.size(1)})), x.type), -1, 1);
}

constexpr OpRow resample_rows[] = {
    {"Resize", 1, 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy mode nearest_mode",
     resize},
    {"Upsample", 1, 2, "mode scales", resize},
    {"GridSample", 2, 2, "align_corners mode padding_mode", grid_sample},
};

}  // namespace

std::span<const OpRow> resample_ops() { return resample_rows; }

}  // namespace anygpu::detail
