#include "lower/common/resize_taps.hpp"

#include <algorithm>
#include <cmath>

namespace anygpu::detail {
namespace {

double source_of(std::string_view transform, const ResizeAxis& axis, double at) {
  const auto last = static_cast<double>(axis.input - 1);
  const double centered = (at + 0.5) / axis.scale - 0.5;
  if (transform == "asymmetric") return at / axis.scale;
  if (transform == "tf_half_pixel_for_nn") return (at + 0.5) / axis.scale;
  if (transform == "pytorch_half_pixel") return axis.output > 1 ? centered : 0;
  if (transform == "half_pixel_symmetric") {
    return (last + 1) / 2 * (1 - static_cast<double>(axis.output) / axis.exact_output) + centered;
  }
  if (transform == "align_corners") return axis.output > 1 ? at * last / (axis.exact_output - 1) : 0;
  if (transform != "tf_crop_and_resize") return centered;
  const double span = (axis.crop_end - axis.crop_start) * last;
  return axis.crop_start * last + (axis.output > 1 ? at * span / (axis.exact_output - 1) : span / 2);
}

double nearest(std::string_view rounding, double at) {
  // A scale such as 7 / 3 is inexact, which must not tip a position that lies just on a boundary.
  constexpr double slack = 1e-9;
  if (rounding == "floor") return std::floor(at + slack);
  if (rounding == "ceil") return std::ceil(at - slack);
  return rounding == "round_prefer_ceil" ? std::floor(at + 0.5 + slack) : std::ceil(at - 0.5 - slack);
}

double filter(const ResizeRule& rule, double distance) {
  const double a = rule.cubic_coefficient;
  if (rule.mode != "cubic") return std::max(1 - distance, 0.0);
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

}  // namespace

ResizeTaps resize_taps(const ResizeRule& rule, const ResizeAxis& axis) {
  const auto last = static_cast<double>(axis.input - 1);
  const double squeeze = rule.antialias ? std::min(axis.scale, 1.0) : 1;
  const double reach = std::ceil((rule.mode == "cubic" ? 2 : 1) / squeeze);
  ResizeTaps taps{rule.mode == "nearest" ? 1 : static_cast<Index>(2 * reach)};
  for (Index output = 0; output < axis.output; ++output) {
    const double source = source_of(rule.transform, axis, static_cast<double>(output));
    taps.outside.push_back(rule.transform == "tf_crop_and_resize" && (source < 0 || source > last));
    double total = 0;
    for (Index tap = 0; tap < taps.count; ++tap) {
      const double at = taps.count == 1 ? nearest(rule.rounding, source)
                                        : std::floor(source) + 1 - reach + static_cast<double>(tap);
      const bool dropped = rule.exclude_outside && (at < 0 || at > last);
      taps.positions.push_back(static_cast<std::int32_t>(std::fmin(std::fmax(at, 0), last)));
      total += taps.weights.emplace_back(dropped ? 0 : filter(rule, std::abs(at - source) * squeeze));
    }
    std::for_each(taps.weights.end() - taps.count, taps.weights.end(),
                  [&](double& weight) { weight /= total; });
  }
  return taps;
}

}  // namespace anygpu::detail
