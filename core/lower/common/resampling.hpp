#pragma once

#include "lower/common/builder.hpp"
#include "lower/common/resize_taps.hpp"

namespace anygpu::detail {

/// The type that weighted sums are taken in.
inline DataType weighing_type(const Value& x) {
  return x.type == DataType::float64 ? DataType::float64 : DataType::float32;
}

/// Weighted sums in the image's own type. Cubic weights overshoot at an edge, so integers saturate.
Value as_pixels(const Value& sums, DataType type);

/// Replaces an axis by the weighted sums that the taps name. With `skip_zeros`, a tap of no weight adds
/// nothing even where it meets an infinity.
Value resample_axis(const Value& x, Index axis, const ResizeTaps& taps, bool skip_zeros = false);

/// For each point, some positions along one axis of an image: [points..., taps]. A negative one adds nothing.
struct AxisTaps {
  Value positions;  ///< int32
  Value weights;
};

/// The two neighbours of each coordinate, without those that lie outside the axis.
AxisTaps linear_taps(const Value& coordinates, Index size);

/// Samples `images`, which is [count, spatial..., channels], and gives [points..., channels]. For each point,
/// `image` says which, and `taps` has one entry for each spatial axis. All their points broadcast together.
Value sample(const Value& images, const Value& image, std::vector<AxisTaps> taps, Fn combine = Fn::add);

}  // namespace anygpu::detail
