// Resize: weighted sums of the neighbouring pixels, along one axis after another.
#include <algorithm>

#include "base/fail.hpp"
#include "lower/common/arithmetic.hpp"
#include "lower/common/movement.hpp"
#include "lower/common/resampling.hpp"
#include "lower/onnx/op_tables.hpp"

namespace anygpu::detail {
namespace {

using enum DataType;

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
  return as_pixels(x.type != in[0].type && !is_float(in[0].type) ? round(x) : x, in[0].type);
}

constexpr OpRow resample_rows[] = {
    {"Resize", 1, 4,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
     "keep_aspect_ratio_policy mode nearest_mode",
     resize},
    {"Upsample", 1, 2, "mode scales", resize},
};

}  // namespace

std::span<const OpRow> resample_ops() { return resample_rows; }

}  // namespace anygpu::detail
