#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/shape.hpp"

namespace anygpu::detail {

/// The attributes of Resize that all its axes share.
struct ResizeRule {
  std::string_view mode;
  std::string_view transform;
  std::string_view rounding;
  double cubic_coefficient;
  bool antialias;
  bool exclude_outside;
};

struct ResizeAxis {
  Index input;
  Index output;
  double scale;
  double exact_output;  ///< Before it was rounded to a size.
  double crop_start = 0;
  double crop_end = 1;
};

/// Each output position along one axis as a weighted sum of `count` input positions.
struct ResizeTaps {
  Index count = 0;
  std::vector<std::int32_t> positions;  ///< [output, count]
  std::vector<double> weights;          ///< [output, count]
  std::vector<std::int32_t> outside;    ///< [output]: 1 where a crop falls off the input.
};

ResizeTaps resize_taps(const ResizeRule& rule, const ResizeAxis& axis);

}  // namespace anygpu::detail
